file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_api STATIC ${sources})
