file(GLOB sources CONFIGURE_DEPENDS *.c)
primed_test(host SOURCES ${sources} LIBRARIES primed_host)
