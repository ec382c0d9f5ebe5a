add_library(relaunch STATIC relaunch.c)
target_include_directories(relaunch INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(relaunch PRIVATE COVEY_COMMAND="$<TARGET_FILE:covey-command>")
add_dependencies(relaunch covey-command)
