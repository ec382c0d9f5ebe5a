# The Python package. A wheel holds a whole installed prefix inside the package's folder. In a build
# folder, PYTHONPATH=BUILD/python imports it.
if(SKBUILD)
  set(python_required REQUIRED)
endif()
find_package(Python 3.10 ${python_required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()
set(package ${CMAKE_CURRENT_BINARY_DIR}/covey)
set(COVEY_PYTHON_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/covey covey/*.py covey/*.pyi)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/covey/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

# The target covey-python builds all that the package needs.
add_custom_target(covey-python)
add_dependencies(covey-python covey-command)

# covey_add_python_module(NAME SOURCES ... [LIBRARIES ...]) makes covey.NAME, as the target python-NAME.
function(covey_add_python_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target python-${name})
  Python_add_library(${target} MODULE WITH_SOABI ${arg_SOURCES})
  # First, since src has a folder named core too.
  target_include_directories(${target} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/python)
  target_link_libraries(${target} PRIVATE covey ${arg_LIBRARIES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package}
                                             INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
  add_dependencies(covey-python ${target})
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION .)
  endif()
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS core/*.c)
covey_add_python_module(_core SOURCES ${core_sources} ../src/os/openmp.c
                        LIBRARIES ${CMAKE_DL_LIBS})
target_compile_options(python-_core PRIVATE -fno-plt)
if(TARGET covey-learn)
  add_subdirectory(learn)
endif()

# A wheel cannot hold links, so it would get each library under three names.
foreach(library covey covey-learn covey-pmpi)
  if(SKBUILD AND TARGET ${library})
    set_property(TARGET ${library} PROPERTY VERSION)
    set_property(TARGET ${library} PROPERTY SOVERSION)
  endif()
endforeach()
