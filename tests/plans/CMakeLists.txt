add_library(plan-checker STATIC job.c problem.c progress.c promise.c values.c)
target_link_libraries(plan-checker PUBLIC covey-internals relaunch)

add_executable(check-plan main.c)
target_link_libraries(check-plan PRIVATE plan-checker)

add_executable(test-plans test.c)
target_link_libraries(test-plans PRIVATE plan-checker PkgConfig::CMOCKA)
add_test(NAME plans COMMAND test-plans)
add_test(NAME plans-65536 COMMAND check-plan allreduce 1024x64 64)

add_executable(count-plans counted.c)
target_link_libraries(count-plans PRIVATE plan-checker)
add_test(NAME plans-counted COMMAND count-plans)
set_tests_properties(plans-counted PROPERTIES LABELS long)
set_tests_properties(plans plans-counted plans-65536 PROPERTIES TIMEOUT 300)
