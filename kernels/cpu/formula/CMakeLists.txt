file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(primed_cpu_formula STATIC ${sources})
target_link_libraries(primed_cpu_formula
  PUBLIC primed_seam primed_segment_sieve primed_worker_pool
  PRIVATE primed_formula)
