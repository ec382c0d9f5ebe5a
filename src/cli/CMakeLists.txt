pkg_check_modules(POPT REQUIRED IMPORTED_TARGET GLOBAL popt)
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
if(NOT TARGET covey-learn)
  list(FILTER command_sources EXCLUDE REGEX "/(learner|page|chart|nmf|linear|density|rate)[^/]*$")
endif()

add_executable(covey-command ${command_sources} ../os/openmp.c ../os/rendezvous.c)
# CMake pads a build's own search path with empty entries, each of which means the current folder.
set(search_path "$ORIGIN/${bin_to_lib}" "$ORIGIN/../lib")
list(REMOVE_DUPLICATES search_path)
set_target_properties(covey-command PROPERTIES OUTPUT_NAME covey BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "${search_path}" INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(covey-command PRIVATE covey PkgConfig::POPT m ${CMAKE_DL_LIBS})
if(TARGET covey-learn)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
  pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
  target_compile_definitions(covey-command PRIVATE COVEY_LEARNERS)
  target_link_libraries(covey-command PRIVATE covey-learn PkgConfig::JANSSON PkgConfig::UTF8PROC
                        Threads::Threads)
endif()
install(TARGETS covey-command)
