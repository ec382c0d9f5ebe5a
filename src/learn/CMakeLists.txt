# libcovey-learn: the readers and writers of src/data, and the learners.
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(ARCHIVE REQUIRED libarchive)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB learn_sources CONFIGURE_DEPENDS ../data/*.c *.c */*.c density/blend/*.c)
covey_add_library(covey-learn ${learn_sources})
target_link_libraries(covey-learn PUBLIC covey PRIVATE PkgConfig::ISAL ${CSV_LIBRARY} m)
# Callers allocate its option structs, which grow between minor versions. A program built with other
# headers must fail to load, not pass a short struct.
set_property(TARGET covey-learn PROPERTY SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Its allocations count against the usable memory; see data/heap.c and data/sort.c.
target_link_options(covey-learn PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray
                    LINKER:--wrap=qsort,--wrap=qsort_r)
# CMake pads a build's own search path with empty entries, each of which means the current folder.
set_target_properties(covey-learn PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN"
                                             INSTALL_RPATH_USE_LINK_PATH ON)

# libarchive is loaded when a file first needs it; see data/archive.c.
get_filename_component(archive_file ${ARCHIVE_LINK_LIBRARIES} REALPATH)
string(REGEX MATCH "libarchive[.]so[.][0-9]+" archive_soname ${archive_file})
set_source_files_properties(../data/archive.c PROPERTIES COMPILE_DEFINITIONS
                            LIBARCHIVE_SONAME="${archive_soname}")
target_include_directories(covey-learn PRIVATE ${ARCHIVE_INCLUDE_DIRS})

if(COVEY_SANITIZE)
  set(nmf_optimisation -O1) # instrumented and unrolled, the kernels take minutes to compile
endif()
covey_add_isa_sources(covey-learn NAME nmf-kernels SOURCES nmf/kernels/f32.c nmf/kernels/f64.c
                      OPTIONS -ffp-contract=fast -fno-math-errno ${nmf_optimisation})

pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
target_link_libraries(covey-learn PRIVATE PkgConfig::UTF8PROC)
covey_add_isa_sources(covey-learn NAME rate-kernels SOURCES rate/kernels/sweep.c rate/kernels/trials.c
                      OPTIONS -ffp-contract=fast -fno-math-errno)

set_source_files_properties(linear/online.c linear/dual.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
covey_add_isa_sources(covey-learn NAME linear-kernels SOURCES linear/kernels/table.c
                      OPTIONS -ffp-contract=fast -fno-math-errno)

# The density learner loads OpenBLAS when it first fits; see density/lapack.h.
target_link_libraries(covey-learn PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
covey_add_isa_sources(covey-learn NAME density-kernels SOURCES density/kernels/sweep.c density/kernels/blend.c
                      OPTIONS -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
