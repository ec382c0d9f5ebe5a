file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE covey relaunch PkgConfig::CMOCKA Threads::Threads m)

foreach(ranks 1 2 3 5 8 64)
  add_test(NAME conformance-threads-${ranks} COMMAND conformance threads ${ranks})
  set_tests_properties(conformance-threads-${ranks} PROPERTIES TIMEOUT 600 LABELS sanitize)
endforeach()

# The lower instruction sets must give the same bits as the best.
foreach(isa base avx2)
  add_test(NAME conformance-${isa} COMMAND conformance threads 3 values_*)
  set_tests_properties(conformance-${isa} PROPERTIES TIMEOUT 600 LABELS sanitize
                                                     ENVIRONMENT COVEY_ISA=${isa})
endforeach()

# Each algorithm that some call can do without, where the table would not choose it.
foreach(algorithm flat sliced doubling)
  add_test(NAME conformance-${algorithm} COMMAND conformance threads 11)
  set_tests_properties(conformance-${algorithm} PROPERTIES
                       TIMEOUT 600 LABELS sanitize ENVIRONMENT COVEY_ALGORITHM=${algorithm})
endforeach()

# Between hosts, algorithms for different calls share a run. Each list is named for its first.
foreach(algorithms halving,subtotals,mirrored,relayed,bruck,branches
                   rails,prefixes,leaders,broadcast=spread,hubs tree,allreduce=doubling,spread,pairs
                   dealing,scattered blockwise owners)
  string(REGEX MATCH "^[a-z]+" first ${algorithms})
  foreach(layout 1+4+1 3+2 0,1,0,2,1 7x1)
    set(name conformance-${first}-${layout})
    add_test(NAME ${name} COMMAND conformance openmpi ${layout})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
                                            ENVIRONMENT COVEY_ALGORITHM=${algorithms})
    if(NOT name STREQUAL conformance-halving-1+4+1)
      set_tests_properties(${name} PROPERTIES LABELS long)
    endif()
  endforeach()
endforeach()

function(covey_add_conformance back_end layout)
  set(name conformance-${back_end}-${layout})
  add_test(NAME ${name} COMMAND conformance ${back_end} ${layout})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 LABELS "${ARGN}")
endfunction()

covey_add_conformance(processes 2)
covey_add_conformance(processes 5)
covey_add_conformance(openmpi 2+2)
covey_add_conformance(openmpi 1+1+1)
covey_add_conformance(mpich 3+1)

foreach(ranks 1 3 8 64)
  covey_add_conformance(processes ${ranks} long)
endforeach()
foreach(layout 3 1+1 0,1,0,2,1 3x3 16x1)
  covey_add_conformance(openmpi ${layout} long)
  covey_add_conformance(mpich ${layout} long)
endforeach()
covey_add_conformance(openmpi 3+1 long)
covey_add_conformance(mpich 2+2 long)
covey_add_conformance(mpich 1+1+1 long)

add_test(NAME conformance-traffic COMMAND conformance openmpi 64x1 traffic_*)
set_tests_properties(conformance-traffic PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 LABELS long)
