primed_test(engine SOURCES test_cache.c LIBRARIES primed_engine test_oracle)
