add_library(primed_jobs STATIC scheduler.c)
target_link_libraries(primed_jobs PRIVATE primed_math Threads::Threads)
