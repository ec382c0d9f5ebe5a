# Headers, the pkg-config files and the CMake package.
include(CMakePackageConfigHelpers)
install(DIRECTORY include/covey TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/covey)
install(EXPORT covey-targets NAMESPACE covey:: FILE covey-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(covey-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/covey-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the .pc file, so `cmake --install --prefix` and a moved prefix both work.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(pc_name covey covey-learn)
  if(TARGET ${pc_name})
    configure_file(cmake/covey.pc.in ${pc_name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    set(pc_requires covey)
  endif()
endforeach()
