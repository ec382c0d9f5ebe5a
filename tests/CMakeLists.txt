pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
covey_add_subfolders()
