if(NOT TARGET covey-learn)
  return()
endif()

include(../nmf/python.cmake)
covey_add_nmf_command_test(data-formats test_formats.py)
covey_add_nmf_command_test(data-tables test_tables.py)
covey_add_nmf_command_test(data-shapes test_shapes.py)
covey_add_nmf_command_test(data-limits test_limits.py)

add_executable(data-stored stored.c samples.c)
target_link_libraries(data-stored PRIVATE covey-learn PkgConfig::CMOCKA isal m)
add_test(NAME data-stored COMMAND data-stored ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(data-stored PROPERTIES TIMEOUT 300)

# The readers are the likeliest place for a memory error. They share nothing between threads.
if(COVEY_SANITIZE MATCHES address)
  set_tests_properties(data-formats data-tables data-shapes data-stored PROPERTIES LABELS sanitize)
endif()

add_executable(data-sort sort.c)
target_link_options(data-sort PRIVATE LINKER:--wrap=qsort,--wrap=qsort_r)
add_test(NAME data-sort COMMAND data-sort)
set_tests_properties(data-sort PROPERTIES LABELS sanitize)
