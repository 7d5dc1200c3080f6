# Run at build time: joins the page's sources into one file, and writes it and the OpenAPI file
# as C arrays. Takes SOURCE_DIR, and runs in the folder where describe.c wrote its two files.
cmake_minimum_required(VERSION 3.22)

function(as_c_asset name text result)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  set(${result} "static const unsigned char ${name}_bytes[] = {\n${bytes}0};
const struct web_asset ${name} = {(const char *)${name}_bytes, sizeof ${name}_bytes - 1};\n"
      PARENT_SCOPE)
endfunction()

file(READ ${SOURCE_DIR}/page.html page)
string(REGEX MATCHALL "<script src=\"[^\"]+\"></script>|<link rel=\"stylesheet\" href=\"[^\"]+\">"
       tags "${page}")
foreach(tag IN LISTS tags)
  string(REGEX MATCH "[a-z_]+\\.(js|css)" file "${tag}")
  file(READ ${SOURCE_DIR}/${file} content)
  if(file MATCHES "\\.js$")
    string(REPLACE "${tag}" "<script>\n${content}</script>" page "${page}")
  else()
    string(REPLACE "${tag}" "<style>\n${content}</style>" page "${page}")
  endif()
endforeach()

file(READ tables.json tables)
string(REPLACE "<" "\\u003c" tables "${tables}") # so that no help can end the script element
string(REPLACE "@TABLES@" "${tables}" page "${page}")
file(READ openapi.json openapi)

as_c_asset(web_page "${page}" page_source)
as_c_asset(web_openapi "${openapi}" openapi_source)
file(WRITE web_assets.c "#include \"daemon/web/web_assets.h\"\n${page_source}${openapi_source}")
