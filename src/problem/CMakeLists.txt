fmha_library(problem
  SOURCES attention.cpp columns.cpp config.cpp contest.cpp fused.cpp keys.cpp op.cpp result.cpp
          sizes.cpp text.cpp)
