file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_jobs STATIC ${sources})
target_link_libraries(primed_jobs PUBLIC primed_query PRIVATE PkgConfig::JANSSON)
