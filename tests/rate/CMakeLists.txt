if(NOT TARGET covey-learn)
  return()
endif()

add_executable(rate-api api.c)
target_link_libraries(rate-api PRIVATE covey-learn PkgConfig::CMOCKA m)
foreach(isa base avx2 avx512)
  add_test(NAME rate-api-${isa} COMMAND rate-api)
  set_tests_properties(rate-api-${isa} PROPERTIES TIMEOUT 300 LABELS sanitize ENVIRONMENT COVEY_ISA=${isa})
endforeach()

# The system's interpreter comes first, since it is the one that sees the system's packages.
find_program(COVEY_RATE_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(name command reading model defaults updates football)
  add_test(NAME rate-${name} COMMAND ${COVEY_RATE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(rate-${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
      "COVEY=$<TARGET_FILE:covey-command>;PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/rate;OPENBLAS_NUM_THREADS=1")
endforeach()
