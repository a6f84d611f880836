fmha_test(choose SOURCES choose_test.cpp LIBRARIES fmha_choose)
