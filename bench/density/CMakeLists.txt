if(TARGET covey-learn)
  add_executable(bench-density in_memory.c)
  target_link_libraries(bench-density PRIVATE covey-learn)
endif()
