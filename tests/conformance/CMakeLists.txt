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

foreach(ranks 2 5)
  add_test(NAME conformance-processes-${ranks} COMMAND conformance processes ${ranks})
  set_tests_properties(conformance-processes-${ranks} PROPERTIES TIMEOUT 600)
endforeach()
