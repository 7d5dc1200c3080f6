file(GLOB sources CONFIGURE_DEPENDS *.c)
primed_test(query SOURCES ${sources}
  LIBRARIES primed_daemon primed_cpu primed_fake primed_failing_allocation test_oracle Threads::Threads)
target_compile_options(test_query PRIVATE -Wno-missing-field-initializers)
