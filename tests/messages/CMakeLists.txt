add_executable(messages-killed killed.c)
target_link_libraries(messages-killed PRIVATE covey PkgConfig::CMOCKA)
add_test(NAME messages-killed COMMAND messages-killed)
set_tests_properties(messages-killed PROPERTIES TIMEOUT 120)
