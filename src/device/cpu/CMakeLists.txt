fmha_library(device_cpu SOURCES cpu_device.cpp host.cpp vector_loops.cpp PUBLIC fmha_problem
             PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# GCC vectorises a loop with a choice in it only if both sides may be computed.
set_source_files_properties(vector_loops.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
