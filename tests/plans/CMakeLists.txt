add_library(plan-checker STATIC job.c problem.c progress.c promise.c values.c)
target_link_libraries(plan-checker PUBLIC covey-internals relaunch)

add_executable(check-plan main.c)
target_link_libraries(check-plan PRIVATE plan-checker)

add_executable(test-plans test.c)
target_link_libraries(test-plans PRIVATE plan-checker PkgConfig::CMOCKA)
add_test(NAME plans COMMAND test-plans)
add_test(NAME plans-65536 COMMAND check-plan allreduce 1024x64 64)
set_tests_properties(plans plans-65536 PROPERTIES TIMEOUT 300)
