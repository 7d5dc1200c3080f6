file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_math STATIC ${sources})
target_link_libraries(primed_math PUBLIC m)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Every count is a popcount; the instruction is in all x86-64 processors since 2008.
  target_compile_options(primed_math PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-mpopcnt>)
endif()
