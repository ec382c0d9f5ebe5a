cmake_minimum_required(VERSION 3.18)
project(covey VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "The communication layer for parallel machine learning")

option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
option(COVEY_LEARNERS "Build the learners, which need BLAS and other libraries" ON)
option(COVEY_PYTHON "Build the Python package, if Python's headers are there" ${BUILD_TESTING})
option(COVEY_WERROR "Treat compiler warnings as errors" OFF)
set(COVEY_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as thread or address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Library folder under the prefix")
include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Targets.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/Mpi.cmake)

add_subdirectory(src)
include(cmake/Package.cmake)
# A sanitized library needs a sanitized interpreter.
if(COVEY_PYTHON AND NOT COVEY_SANITIZE)
  add_subdirectory(python)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
