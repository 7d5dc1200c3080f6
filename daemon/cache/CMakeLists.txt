file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_cache STATIC ${sources})
target_link_libraries(primed_cache PUBLIC primed_math)
