add_subdirectory(cpu)
add_subdirectory(cuda)
fmha_library(kernels SOURCES families.cpp PUBLIC fmha_kernels_cpu fmha_kernels_cuda)
