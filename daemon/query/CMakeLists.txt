file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(primed_query STATIC ${sources})
target_link_libraries(primed_query PUBLIC primed_api primed_engine)
