if(NOT TARGET covey-learn)
  return()
endif()

add_executable(density-api api.c)
target_link_libraries(density-api PRIVATE covey-learn PkgConfig::CMOCKA m)
add_test(NAME density-api COMMAND density-api)
set_tests_properties(density-api PROPERTIES TIMEOUT 300 LABELS sanitize)

# Under MPI, with the ranks on two pretend hosts.
if(NOT COVEY_SANITIZE)
  foreach(mpi ${COVEY_TEST_MPIS})
    foreach(hosts 1+1 2+1 4+4)
      math(EXPR ranks ${hosts})
      set(name density-${mpi}-${ranks})
      add_test(NAME ${name} COMMAND ${COVEY_MPIEXEC_${mpi}} -n ${ranks} $<TARGET_FILE:density-api> launched)
      set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
                           "COVEY_HOSTS=${hosts};COVEY_FABRIC=$<TARGET_FILE:covey-fabric-${mpi}>")
      if(NOT ranks EQUAL 3)
        set_tests_properties(${name} PROPERTIES LABELS long)
      endif()
    endforeach()
  endforeach()
endif()

# The system's interpreter comes first, since it is the one that sees the system's NumPy.
find_program(COVEY_DENSITY_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(name blend command methods real_data)
  add_test(NAME density-${name}
           COMMAND ${COVEY_DENSITY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(density-${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
                       "COVEY=$<TARGET_FILE:covey-command>;OPENBLAS_NUM_THREADS=1")
endforeach()
