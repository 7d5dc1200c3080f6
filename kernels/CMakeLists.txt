add_subdirectory(host)
add_subdirectory(math)

add_library(primed_seam INTERFACE)
target_link_libraries(primed_seam INTERFACE primed_host primed_math)

add_subdirectory(formula)
add_subdirectory(cpu)

if(PRIMED_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(PRIMED_CUDA AND CMAKE_CUDA_COMPILER)
  add_subdirectory(cuda)
else()
  message(STATUS "No nvcc, or PRIMED_CUDA is OFF: building the CPU back end alone")
endif()
