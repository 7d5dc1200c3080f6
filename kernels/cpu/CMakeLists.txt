add_library(primed_worker_pool STATIC worker_pool.c)
target_link_libraries(primed_worker_pool PRIVATE Threads::Threads)

add_library(primed_segment_sieve STATIC segment_sieve.c presieve.c marking.c)
target_link_libraries(primed_segment_sieve PUBLIC primed_math)

add_subdirectory(formula)

add_library(primed_cpu STATIC
  cpu_backend.c cpu_state.c cpu_numbers.c cpu_resident.c cpu_scan.c
  hit_bins.c host_memory.c large_primes.c plain_sieve.c sieve_cost.c sweep.c window.c)
target_link_libraries(primed_cpu
  PUBLIC primed_seam
  PRIVATE primed_cpu_formula primed_worker_pool primed_segment_sieve Threads::Threads)
