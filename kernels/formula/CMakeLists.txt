add_library(primed_formula STATIC formula_plan.c)
target_link_libraries(primed_formula PUBLIC primed_math)
