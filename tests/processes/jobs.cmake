# Tests that launch jobs are Python scripts on jobs.py. Further arguments go to the script.
find_program(COVEY_JOBS_PYTHON python3 HINTS /usr/bin REQUIRED)

string(REPLACE ";" " " mpis "${COVEY_TEST_MPIS}")
set(job_environment COVEY=$<TARGET_FILE:covey-command> SCENARIO=$<TARGET_FILE:scenario>
                    PYTHONPATH=${CMAKE_CURRENT_LIST_DIR} "TEST_MPIS=${mpis}")
foreach(mpi ${COVEY_TEST_MPIS})
  string(REPLACE ";" " " launcher "${COVEY_MPIEXEC_${mpi}}")
  list(APPEND job_environment "MPIEXEC_${mpi}=${launcher}"
                              FABRIC_${mpi}=$<TARGET_FILE:covey-fabric-${mpi}>)
endforeach()

function(covey_add_job_test name script)
  add_test(NAME ${name}
           COMMAND ${COVEY_JOBS_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} -v ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
                                          ENVIRONMENT "${job_environment}")
endfunction()
