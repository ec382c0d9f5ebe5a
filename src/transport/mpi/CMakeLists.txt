function(covey_add_fabric name mpi)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.c)
  add_library(${name} MODULE ${sources})
  target_compile_definitions(${name} PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PRIVATE covey ${mpi} Threads::Threads)
endfunction()

if(MPI_C_FOUND)
  covey_add_fabric(covey-fabric MPI::MPI_C)
  # An MPI outside the system's folders must still be found once this is installed.
  set_target_properties(covey-fabric PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS covey-fabric LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# Tests choose one of these through COVEY_FABRIC.
foreach(mpi ${COVEY_TEST_MPIS})
  covey_add_fabric(covey-fabric-${mpi} mpi::${mpi})
endforeach()
