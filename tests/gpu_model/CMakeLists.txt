# The CUDA back end's own sources, compiled as C and C++ against a model of the CUDA runtime.
enable_language(CXX)
find_library(BOOST_CONTEXT boost_context REQUIRED)

set(cuda ${PROJECT_SOURCE_DIR}/kernels/cuda)
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS ${cuda}/*.c)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${cuda}/*.cu)
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
set_source_files_properties(model_runtime.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

add_library(gpu_model STATIC model_runtime.c model_threads.cpp ${host_sources} ${kernel_sources})
target_include_directories(gpu_model PUBLIC .)
target_compile_options(gpu_model PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(gpu_model PUBLIC primed_seam PRIVATE ${BOOST_CONTEXT})
set_target_properties(gpu_model PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)

primed_test(backend_gpu_model SOURCES open_model.c source_fixture.c test_driver.c
  test_far_primes.c test_faults.c test_formula.c test_pace.c test_quotients.cpp test_thin_sieve.c
  LIBRARIES backend_suite gpu_model)
