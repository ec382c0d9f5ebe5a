if(NOT TARGET covey-learn)
  return()
endif()

add_library(adopt-locale MODULE adopt_locale.c)
set(environment COVEY=$<TARGET_FILE:covey-command> COVEY_LEARN=$<TARGET_FILE:covey-learn>
                COVEY_ADOPT_LOCALE=$<TARGET_FILE:adopt-locale> NM=${CMAKE_NM})
foreach(mpi openmpi mpich)
  if(TARGET covey-fabric-${mpi})
    list(JOIN COVEY_MPIEXEC_${mpi} " " launcher)
    list(APPEND environment "COVEY_MPIEXEC_${mpi}=${launcher}"
                            COVEY_FABRIC_${mpi}=$<TARGET_FILE:covey-fabric-${mpi}>)
  endif()
endforeach()

find_program(COVEY_COMMAND_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(name usage streams inputs outputs ranks library memory)
  add_test(NAME command-${name} COMMAND ${COVEY_COMMAND_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(command-${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "${environment}")
endforeach()
