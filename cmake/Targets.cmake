# Helpers that define covey's targets. The build tree has the installed layout: bin/ and lib/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/${bin_to_lib}")
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

# An installed shared library that find_package(covey) offers as covey::NAME.
function(covey_add_library name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION}
                                           SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${name} EXPORT covey-targets)
endfunction()

# Compiles the sources once per instruction set and adds them to TARGET. Each copy sees VECTOR_BYTES
# and ISA_SUFFIX (base, avx2 or avx512), and exposes one table named with that suffix.
function(covey_add_isa_sources target)
  set(isas base)
  set(base_bytes 16)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND isas avx2 avx512)
    set(avx2_bytes 32)
    set(avx2_flags -mavx2 -mfma -mf16c -mbmi2)
    set(avx512_bytes 64)
    set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "SOURCES;OPTIONS")
  foreach(isa ${isas})
    set(objects ${arg_NAME}-${isa})
    add_library(${objects} OBJECT ${arg_SOURCES})
    target_compile_options(${objects} PRIVATE ${${isa}_flags} ${arg_OPTIONS})
    target_compile_definitions(${objects} PRIVATE ISA_SUFFIX=${isa} VECTOR_BYTES=${${isa}_bytes})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(covey_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
