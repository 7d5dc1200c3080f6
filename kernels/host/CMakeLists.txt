add_library(primed_host STATIC budget.c limits.c)
