file(GLOB sources CONFIGURE_DEPENDS *.c)
primed_test(cpu SOURCES ${sources}
  LIBRARIES primed_cpu test_oracle)
