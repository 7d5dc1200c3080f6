pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75 libuv)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_http STATIC ${sources})
target_link_libraries(primed_http
  PUBLIC primed_jobs PkgConfig::HTTP
  PRIVATE primed_web PkgConfig::JANSSON)
