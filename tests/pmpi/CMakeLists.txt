if(NOT COVEY_TEST_MPIS OR COVEY_SANITIZE) # a sanitizer's runtime must come before any preload
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(pmpi-loader loader.c)
target_link_libraries(pmpi-loader PRIVATE ${CMAKE_DL_LIBS})

# Open MPI then looks for no network, shares a busy core, and does not linger after an abort.
set(quick_open_mpi OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
                   OMPI_MCA_odls_base_sigkill_timeout=0)

foreach(mpi ${COVEY_TEST_MPIS})
  set(program pmpi-program-${mpi})
  add_library(${program}-objects OBJECT ${sources})
  target_compile_options(${program}-objects PRIVATE -O1)
  target_link_libraries(${program}-objects PRIVATE mpi::${mpi})
  add_executable(${program})
  add_executable(${program}-starved starved.c)
  add_executable(${program}-linked)
  add_library(${program}-module MODULE)
  target_link_libraries(${program}-linked PRIVATE covey-pmpi-${mpi})
  set(parts ${program} ${program}-starved ${program}-linked ${program}-module)
  foreach(form ${parts})
    target_link_libraries(${form} PRIVATE ${program}-objects mpi::${mpi} Threads::Threads)
  endforeach()

  set(fortran_program "")
  find_program(COVEY_${mpi}_FORTRAN mpifort.${mpi})
  find_program(COVEY_GFORTRAN gfortran)
  if(COVEY_${mpi}_FORTRAN AND COVEY_GFORTRAN)
    set(fortran_program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program}-fortran)
    add_custom_command(OUTPUT ${fortran_program} DEPENDS fortran.f90 fortran_calls.inc
                       COMMAND ${COVEY_${mpi}_FORTRAN} -cpp -o ${fortran_program}
                               ${CMAKE_CURRENT_SOURCE_DIR}/fortran.f90)
  endif()

  set(other_drop_in "")
  foreach(other ${COVEY_TEST_MPIS})
    list(APPEND parts covey-pmpi-${other} covey-fabric-${other})
    if(NOT other STREQUAL mpi)
      set(other_drop_in $<TARGET_FILE:covey-pmpi-${other}>)
    endif()
  endforeach()

  list(JOIN COVEY_MPIEXEC_${mpi} " " launcher)
  add_executable(pmpi-${mpi} driver.c ${fortran_program})
  add_dependencies(pmpi-${mpi} pmpi-loader ${parts})
  target_link_libraries(pmpi-${mpi} PRIVATE PkgConfig::CMOCKA)
  target_compile_definitions(pmpi-${mpi} PRIVATE
    MPIEXEC="${launcher}" DROP_IN="$<TARGET_FILE:covey-pmpi-${mpi}>"
    OTHER_DROP_IN="${other_drop_in}" PROGRAM="$<TARGET_FILE:${program}>"
    MODULE="$<TARGET_FILE:${program}-module>" LOADER="$<TARGET_FILE:pmpi-loader>"
    FABRIC="$<TARGET_FILE:covey-fabric-${mpi}>" FORTRAN_PROGRAM="${fortran_program}")
  add_test(NAME pmpi-${mpi} COMMAND pmpi-${mpi})
  set_tests_properties(pmpi-${mpi} PROPERTIES ENVIRONMENT "${quick_open_mpi}")
  add_test(NAME pmpi-${mpi}-huge COMMAND pmpi-${mpi} huge_*)
  set_tests_properties(pmpi-${mpi}-huge PROPERTIES LABELS long)
endforeach()
