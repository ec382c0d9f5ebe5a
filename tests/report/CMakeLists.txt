if(NOT TARGET covey-learn)
  return()
endif()

find_program(COVEY_REPORT_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(name report usage)
  add_test(NAME command-${name} COMMAND ${COVEY_REPORT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(command-${name} PROPERTIES TIMEOUT 120 ENVIRONMENT COVEY=$<TARGET_FILE:covey-command>)
endforeach()
