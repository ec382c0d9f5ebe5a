file(GLOB learn_binding_sources CONFIGURE_DEPENDS *.c)
covey_add_python_module(_learn SOURCES ${learn_binding_sources} LIBRARIES covey-learn Threads::Threads)
