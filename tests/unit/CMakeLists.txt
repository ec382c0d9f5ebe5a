add_executable(test-threads threads.c)
target_link_libraries(test-threads PRIVATE covey PkgConfig::CMOCKA Threads::Threads)
add_test(NAME threads COMMAND test-threads)
set_tests_properties(threads PROPERTIES TIMEOUT 120 LABELS sanitize)

add_executable(test-cores cores.c ${PROJECT_SOURCE_DIR}/src/os/cores.c
                          ${PROJECT_SOURCE_DIR}/src/os/cgroup.c ${PROJECT_SOURCE_DIR}/src/os/openmp.c)
target_link_libraries(test-cores PRIVATE PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
add_test(NAME cores COMMAND test-cores)

foreach(part memory_sum pipe node)
  add_executable(test-${part} ${part}.c)
  target_link_libraries(test-${part} PRIVATE covey-internals PkgConfig::CMOCKA)
  add_test(NAME ${part} COMMAND test-${part})
  set_tests_properties(${part} PROPERTIES TIMEOUT 120 LABELS sanitize)
endforeach()

add_test(NAME sleep-model COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-sleep-model)
add_test(NAME layers COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-layers
                             "$<JOIN:$<TARGET_OBJECTS:covey>,;>" COMMAND_EXPAND_LISTS)

# The benchmark checks each result, so a short run tests both it and the blocking forms.
add_test(NAME bench COMMAND covey-command bench -n 3 --max 40000 --seconds 0.0001 --type f64)
add_test(NAME bench-in-place COMMAND covey-command bench -n 2 --max 40000 --seconds 0.0001
                                     --in-place --shared)
