add_library(relaunch STATIC relaunch.c)
target_include_directories(relaunch INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(relaunch PRIVATE COVEY_COMMAND="$<TARGET_FILE:covey-command>")
add_dependencies(relaunch covey-command)
foreach(mpi ${COVEY_TEST_MPIS})
  string(TOUPPER ${mpi} MPI)
  target_compile_definitions(relaunch PRIVATE ${MPI}_EXEC="${COVEY_${mpi}_LAUNCHER}"
                                              ${MPI}_FABRIC="$<TARGET_FILE:covey-fabric-${mpi}>")
  add_dependencies(relaunch covey-fabric-${mpi})
endforeach()

# seccomp and forked children do not mix with the sanitizers.
if(COVEY_SANITIZE)
  return()
endif()
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
add_executable(scenario scenario.c)
target_link_libraries(scenario PRIVATE covey PkgConfig::SECCOMP Threads::Threads)
add_dependencies(scenario relaunch)

include(jobs.cmake)
covey_add_job_test(launcher test_launcher.py)
covey_add_job_test(join test_join.py)
covey_add_job_test(hardship test_hardship.py)
