add_library(primed_fake STATIC fake_backend.c fake_faults.c)
target_link_libraries(primed_fake PUBLIC primed_seam PRIVATE primed_cpu Threads::Threads)

# Reaches the allocations of everything that is linked statically into the test.
add_library(primed_failing_allocation STATIC failing_allocation.c)
target_link_options(primed_failing_allocation
  INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
