# A worker for each peer. run.py sets COVEY_PEERS, the folder with those that are not Debian's.
if(NOT TARGET covey-pmpi-openmpi OR COVEY_SANITIZE)
  return()
endif()

function(add_worker peer abi library)
  set(worker bench-collectives-${peer})
  add_executable(${worker} worker.c on_mpi.c on_threads.c ${PROJECT_SOURCE_DIR}/src/cli/cycle.c)
  target_link_libraries(${worker} PRIVATE covey-pmpi-${abi} covey ${library} Threads::Threads m)
  if(NOT peer STREQUAL "ompi4")
    set_target_properties(${worker} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_worker(ompi4 openmpi mpi::openmpi)
add_test(NAME bench-collectives COMMAND ${COVEY_MPIEXEC_openmpi} -n 2
         $<TARGET_FILE:bench-collectives-ompi4> 0.0001 f64 in-place allgather,subset_rs 1000)
if(NOT COVEY_PEERS)
  return()
endif()

foreach(peer_and_abi "ompi5;openmpi" "mpich5;mpich" "impi;mpich")
  list(GET peer_and_abi 0 peer)
  if(EXISTS ${COVEY_PEERS}/${peer}/lib/libmpi.so)
    add_worker(${peer_and_abi} ${COVEY_PEERS}/${peer}/lib/libmpi.so)
    target_include_directories(bench-collectives-${peer} SYSTEM PRIVATE
                               ${COVEY_PEERS}/${peer}/include)
  endif()
endforeach()

find_library(COVEY_GLOO_LIBRARY gloo)
if(COVEY_GLOO_LIBRARY)
  enable_language(CXX)
  add_library(bench-gloo STATIC EXCLUDE_FROM_ALL on_gloo.cc)
  set_target_properties(bench-gloo PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra") # not those of C
  target_link_libraries(bench-gloo PRIVATE ${COVEY_GLOO_LIBRARY})
  add_worker(gloo openmpi mpi::openmpi)
  target_link_libraries(bench-collectives-gloo PRIVATE bench-gloo)
  target_compile_definitions(bench-collectives-gloo PRIVATE WITH_GLOO)
endif()
