pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# The library's objects, for tests of what it does not export.
get_target_property(kernel_objects covey SOURCES)
list(FILTER kernel_objects INCLUDE REGEX TARGET_OBJECTS)
add_library(covey-internals STATIC $<TARGET_OBJECTS:covey> ${kernel_objects})
set_target_properties(covey-internals PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(covey-internals PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
covey_add_subfolders()
