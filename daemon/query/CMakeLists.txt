file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_query STATIC ${sources})
target_link_libraries(primed_query PUBLIC primed_seam PRIVATE primed_cache Threads::Threads)
