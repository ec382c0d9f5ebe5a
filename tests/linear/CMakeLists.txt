if(NOT TARGET covey-learn)
  return()
endif()

add_executable(linear-api api.c)
target_link_libraries(linear-api PRIVATE covey-learn PkgConfig::CMOCKA m)
add_test(NAME linear-api COMMAND linear-api)
set_tests_properties(linear-api PROPERTIES TIMEOUT 120 LABELS sanitize)

# The system's interpreter comes first, since it is the one that sees the system's packages.
find_program(COVEY_LINEAR_PYTHON python3 HINTS /usr/bin REQUIRED)
set(mpiexec "")
foreach(mpi ${COVEY_TEST_MPIS})
  if(MPI_C_FOUND AND "${MPI_C_LIBRARIES}" MATCHES ${mpi})
    list(JOIN COVEY_MPIEXEC_${mpi} " " mpiexec)
  endif()
endforeach()
foreach(part methods optimum flags input tables streams ranks real_data)
  string(REPLACE _ - name linear-${part})
  add_test(NAME ${name} COMMAND ${COVEY_LINEAR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
      "COVEY=$<TARGET_FILE:covey-command>;MPIEXEC=${mpiexec};OPENBLAS_NUM_THREADS=1")
endforeach()
