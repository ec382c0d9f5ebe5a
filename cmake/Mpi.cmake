# Finds the MPIs. The build succeeds without any.
#
#   MPI::MPI_C            the MPI to build for, if MPI_C_FOUND; -DMPI_C_COMPILER= picks it
#   COVEY_TEST_MPIS       those of Debian's openmpi and mpich that are installed, for tests
#   mpi::NAME             the headers and library of each of those
#   COVEY_MPIEXEC_NAME    its launcher, with the options that a test needs; -n RANKS follows
option(COVEY_MPI "Build the parts that use MPI, if there is one" ON)
set(COVEY_TEST_MPIS "")
if(NOT COVEY_MPI)
  return()
endif()

if(MPI_C_COMPILER)
  find_package(MPI REQUIRED COMPONENTS C)
else()
  find_package(MPI COMPONENTS C)
endif()

function(covey_find_test_mpi name package library)
  pkg_check_modules(PC_${name} QUIET ${package})
  find_program(COVEY_${name}_LAUNCHER mpiexec.${name})
  find_library(COVEY_${name}_LIBRARY ${library} HINTS ${PC_${name}_LIBRARY_DIRS})
  if(NOT PC_${name}_FOUND OR NOT COVEY_${name}_LAUNCHER OR NOT COVEY_${name}_LIBRARY)
    return()
  endif()
  add_library(mpi::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(mpi::${name} INTERFACE ${PC_${name}_INCLUDE_DIRS})
  target_link_libraries(mpi::${name} INTERFACE ${COVEY_${name}_LIBRARY})
  set(COVEY_MPIEXEC_${name} ${COVEY_${name}_LAUNCHER} ${ARGN} PARENT_SCOPE)
  set(COVEY_TEST_MPIS ${COVEY_TEST_MPIS} ${name} PARENT_SCOPE)
endfunction()

if(BUILD_TESTING)
  covey_find_test_mpi(openmpi ompi-c mpi --oversubscribe --allow-run-as-root --bind-to none)
  covey_find_test_mpi(mpich mpich mpich)
endif()
