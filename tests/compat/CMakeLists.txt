# test_library.py builds this program itself. The target tells clang-tidy how to read it.
add_library(compat_every_call OBJECT EXCLUDE_FROM_ALL every_call.c)
target_link_libraries(compat_every_call PRIVATE primed_shared)
