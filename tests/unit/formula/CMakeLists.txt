primed_test(formula
  SOURCES literal_terms.c test_arithmetic.c test_cpu_task.c test_parts.c test_plan.c test_terms.c
  LIBRARIES primed_cpu test_oracle)
