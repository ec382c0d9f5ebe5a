# A sanitized library needs a sanitized program, which users do not build.
if(NOT COVEY_SANITIZE)
  add_test(NAME package COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_SOURCE_DIR}
                                ${PROJECT_BINARY_DIR})
  set_tests_properties(package PROPERTIES TIMEOUT 120)
endif()
