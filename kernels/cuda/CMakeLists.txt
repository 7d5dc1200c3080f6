# Machine code for each generation from Turing. PTX for 9.0 serves those to come, and PTX for 7.5
# serves Jetson, which runs no other card's machine code.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(choose_architectures ON)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.8)
  message(WARNING "nvcc ${CMAKE_CUDA_COMPILER_VERSION} is older than 11.8: building the CPU back end alone")
  return()
endif()
find_package(CUDAToolkit REQUIRED)
if(choose_architectures)
  set(architectures 75 80-real 86-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures" FORCE)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cu)
add_library(primed_cuda STATIC ${sources})
target_link_libraries(primed_cuda PUBLIC primed_seam
                      PRIVATE CUDA::cudart_static Threads::Threads)
set_target_properties(primed_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None)
target_compile_options(primed_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wconversion>"
  # Launches are made one at a time, and so the daemon needs no C++ runtime.
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions,-fno-threadsafe-statics>"
  # No float here is ever denormal, and guarding against one slows the sieve.
  $<$<COMPILE_LANGUAGE:CUDA>:--ftz=true>
  # A stack frame or a spill is a warning, and so an error in CI.
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>")
if(PRIMED_WERROR)
  target_compile_options(primed_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
