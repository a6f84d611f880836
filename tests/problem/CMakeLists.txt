fmha_test(problem SOURCES problem_test.cpp LIBRARIES fmha_problem rapidcheck)
