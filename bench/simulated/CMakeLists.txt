# A project of its own, which run.py builds: libcovey's sources on SimGrid's MPI.
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  return()
endif()
cmake_minimum_required(VERSION 3.18)
project(covey-simulated LANGUAGES C)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(GNUInstallDirs)
include(${root}/cmake/Compiler.cmake)
include(${root}/cmake/Targets.cmake)
find_package(Threads REQUIRED)
find_library(simgrid simgrid REQUIRED)
find_path(smpi_headers smpi_helpers.h PATH_SUFFIXES smpi REQUIRED)

# A header in replaced/ hides the library's own.
include_directories(replaced . ${root}/include ${root}/src)
include_directories(SYSTEM ${smpi_headers})
file(GLOB_RECURSE library CONFIGURE_DEPENDS ${root}/src/*.c)
list(FILTER library INCLUDE REGEX "/src/(os|kernel|node|core|net|coll|message)/.*|/mpi/transfers.c$")
list(FILTER library EXCLUDE REGEX "/isa/|/os/(clock|futex|doorbell).c$")
file(GLOB isa_sources CONFIGURE_DEPENDS ${root}/src/kernel/isa/*.c)

add_library(simulated MODULE worker.c calls.c join.c waiting.c shared_memory.c selector_setup.c
            ${library})
covey_add_isa_sources(simulated NAME kernels SOURCES ${isa_sources} OPTIONS -ffp-contract=off)
# A simulated rank waits on its requests, so the transport must post receives as it does in Open MPI.
target_compile_definitions(simulated PRIVATE COVEY_VERSION="simulated" OPEN_MPI)
target_link_libraries(simulated PRIVATE ${simgrid} Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(simulated PRIVATE LINKER:--no-undefined)
foreach(name sched_yield MPI_Testsome pipe_open_writer pipe_open_reader)
  target_link_options(simulated PRIVATE LINKER:--wrap=${name})
endforeach()
