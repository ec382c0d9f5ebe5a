# Each test_NAME.py is the test python-NAME, and its tests marked `long` are python-NAME-long.
if(NOT COVEY_PYTHON_EXECUTABLE)
  return()
endif()
set(COVEY_VENV ${PROJECT_BINARY_DIR}/venv CACHE PATH "The virtual environment of Python's tests")
add_test(NAME python-environment
         COMMAND ${PROJECT_SOURCE_DIR}/scripts/python-environment ${COVEY_PYTHON_EXECUTABLE}
                 ${COVEY_VENV} ${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt)
set_tests_properties(python-environment PROPERTIES FIXTURES_SETUP python TIMEOUT 600)

# Without cached bytecode, each new process would compile NumPy again.
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python COVEY=$<TARGET_FILE:covey-command>
                OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=)
if(TARGET covey-fabric-openmpi)
  list(APPEND environment COVEY_FABRIC=$<TARGET_FILE:covey-fabric-openmpi>)
endif()
function(covey_add_pytest name script marks)
  add_test(NAME ${name} COMMAND ${COVEY_VENV}/bin/python -m pytest -q -m ${marks} ${script})
  # pytest's status is 5 when it has run nothing.
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED python SKIP_RETURN_CODE 5
                                          ENVIRONMENT "${environment}" ${ARGN})
endfunction()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "python-\\1" name ${script})
  covey_add_pytest(${name} ${script} "not long" TIMEOUT 120)
  file(STRINGS ${script} long_marks REGEX "mark\\.long")
  if(long_marks)
    covey_add_pytest(${name}-long ${script} long TIMEOUT 900 LABELS long)
  endif()
endforeach()
