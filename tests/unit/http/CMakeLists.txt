primed_test(http SOURCES request_test.c render_test.c LIBRARIES primed_http primed_api)
