# An object library, because nothing refers to a test and an archive would drop them all.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(backend_suite OBJECT ${sources})
target_compile_options(backend_suite PRIVATE -Wno-conversion)
target_link_libraries(backend_suite
  PUBLIC primed_cpu PkgConfig::CRITERION test_oracle Threads::Threads)

primed_test(backend_cpu SOURCES openers/open_cpu.c LIBRARIES backend_suite)
if(TARGET primed_cuda)
  primed_test(backend_cuda SOURCES openers/open_cuda.c LIBRARIES backend_suite primed_cuda)
endif()
