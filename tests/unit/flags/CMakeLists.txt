primed_test(flags SOURCES flags_test.c LIBRARIES primed_daemon)
