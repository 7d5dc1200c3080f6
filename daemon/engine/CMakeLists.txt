file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_engine STATIC ${sources})
target_link_libraries(primed_engine PUBLIC primed_seam Threads::Threads)
