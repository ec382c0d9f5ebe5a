if(COVEY_SANITIZE)
  return()
endif()
include(../processes/jobs.cmake)
list(APPEND job_environment CONFORMANCE=$<TARGET_FILE:conformance>)

covey_add_job_test(huge-processes test_huge.py -k processes)
set_tests_properties(huge-processes PROPERTIES LABELS long)

foreach(mpi ${COVEY_TEST_MPIS})
  add_executable(embedded-${mpi} embedded.c)
  target_link_libraries(embedded-${mpi} PRIVATE covey mpi::${mpi})
  list(APPEND job_environment EMBEDDED_${mpi}=$<TARGET_FILE:embedded-${mpi}>)
endforeach()

foreach(mpi ${COVEY_TEST_MPIS})
  covey_add_job_test(hosts-${mpi} test_hosts.py -k ${mpi})
  covey_add_job_test(huge-${mpi} test_huge.py -k ${mpi})
  set_tests_properties(huge-${mpi} PROPERTIES LABELS long)
endforeach()

if(openmpi IN_LIST COVEY_TEST_MPIS)
  covey_add_job_test(namespaces test_namespaces.py)
endif()
