pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75 libuv jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_http STATIC ${sources})
target_link_libraries(primed_http
  PUBLIC primed_query primed_jobs
  PRIVATE primed_api primed_web PkgConfig::HTTP Threads::Threads)
