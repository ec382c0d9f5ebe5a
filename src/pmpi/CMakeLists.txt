# The drop-in for the MPI whose headers the target MPI gives. It is not linked to it: see beneath.h.
file(GLOB drop_in_sources CONFIGURE_DEPENDS *.c)
list(APPEND drop_in_sources ../timing/timeline.c ../timing/timeline_file.c ../launch/host_layout.c)
function(covey_configure_drop_in target mpi)
  target_include_directories(${target} SYSTEM PRIVATE
                             $<TARGET_PROPERTY:${mpi},INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE covey Threads::Threads ${CMAKE_DL_LIBS})
  # For small calls: see os/hot.h.
  target_compile_options(${target} PRIVATE -fno-plt -fno-tree-slp-vectorize)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
endfunction()

if(MPI_C_FOUND)
  covey_add_library(covey-pmpi ${drop_in_sources})
  covey_configure_drop_in(covey-pmpi MPI::MPI_C)
endif()

# Tests run under each of Debian's MPIs.
foreach(mpi ${COVEY_TEST_MPIS})
  add_library(covey-pmpi-${mpi} SHARED ${drop_in_sources})
  covey_configure_drop_in(covey-pmpi-${mpi} mpi::${mpi})
endforeach()
