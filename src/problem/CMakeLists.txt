fmha_library(problem SOURCES attention.cpp config.cpp fused.cpp keys.cpp op.cpp result.cpp text.cpp)
