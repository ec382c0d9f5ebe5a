if(NOT TARGET covey-learn)
  return()
endif()

include(../nmf/python.cmake)
covey_add_nmf_command_test(data-formats test_formats.py)
covey_add_nmf_command_test(data-tables test_tables.py)
# The readers are the likeliest place for a memory error. They share nothing between threads.
if(COVEY_SANITIZE MATCHES address)
  set_tests_properties(data-formats data-tables PROPERTIES LABELS sanitize)
endif()
