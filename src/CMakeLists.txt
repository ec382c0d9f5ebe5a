file(GLOB library_sources CONFIGURE_DEPENDS os/*.c kernel/*.c node/*.c core/*.c net/*.c coll/*.c
     coll/algorithms/*.c message/*.c mailbox/*.c timing/*.c launch/*.c)
file(GLOB isa_sources CONFIGURE_DEPENDS kernel/isa/*.c)
covey_add_library(covey ${library_sources})
# A fused multiply-add would round differently on the instruction sets that have one.
covey_add_isa_sources(covey NAME covey-kernels SOURCES ${isa_sources} OPTIONS -ffp-contract=off)
target_compile_definitions(covey PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
target_link_libraries(covey PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Vector stores of a few fields defeat store forwarding: see os/hot.h.
set_source_files_properties(${library_sources} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

add_subdirectory(transport/mpi)
if(COVEY_LEARNERS)
  add_subdirectory(learn)
endif()
add_subdirectory(cli)
if(TARGET covey-fabric)
  add_dependencies(covey-command covey-fabric)
endif()
add_subdirectory(pmpi)
