pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
add_executable(describe_api describe.c)
target_link_libraries(describe_api PRIVATE primed_api PkgConfig::JANSSON)

file(GLOB assets CONFIGURE_DEPENDS *.html *.css *.js)
add_custom_command(
  OUTPUT web_assets.c tables.json openapi.json
  COMMAND describe_api ${CMAKE_CURRENT_SOURCE_DIR}/openapi.in.json
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS describe_api openapi.in.json embed.cmake ${assets}
  COMMENT "Embedding the page and the OpenAPI file"
  VERBATIM)
add_library(primed_web STATIC ${CMAKE_CURRENT_BINARY_DIR}/web_assets.c)
