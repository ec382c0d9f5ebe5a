# Language, warnings and sanitizers, for every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    -fno-semantic-interposition)
if(COVEY_WERROR)
  add_compile_options(-Werror)
endif()
if(COVEY_SANITIZE)
  add_compile_options(-fsanitize=${COVEY_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g -UNDEBUG)
  add_link_options(-fsanitize=${COVEY_SANITIZE})
endif()
if(COVEY_FUZZ)
  # Instrumented loops cannot be vectorised, whatever their pragmas ask.
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-pass-failed)
  add_compile_definitions(COVEY_FUZZ)
  # The targets call the libraries' inner functions, and replace a few.
  set(CMAKE_C_VISIBILITY_PRESET default)
endif()
