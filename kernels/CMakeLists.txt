add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(cudnn)
add_subdirectory(fused)
fmha_library(kernels SOURCES families.cpp
             PUBLIC fmha_kernels_cpu fmha_kernels_fused fmha_kernels_cuda fmha_kernels_cudnn)
