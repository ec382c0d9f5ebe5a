# Tests of the command are in Python, where NumPy, SciPy and scikit-learn give independent answers.
# The system's interpreter comes first, since it is the one that sees the system's packages.
find_program(COVEY_NMF_PYTHON python3 HINTS /usr/bin REQUIRED)

set(covey_nmf_tests ${CMAKE_CURRENT_LIST_DIR})
function(covey_add_nmf_command_test name script)
  add_test(NAME ${name} COMMAND ${COVEY_NMF_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
      "COVEY=$<TARGET_FILE:covey-command>;PYTHONPATH=${covey_nmf_tests};OPENBLAS_NUM_THREADS=1")
endfunction()
