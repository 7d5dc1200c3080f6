primed_test(api SOURCES decimal_test.c number_test.c rows_test.c LIBRARIES primed_api)
