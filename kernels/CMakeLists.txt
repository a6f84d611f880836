fmha_library(parameters SOURCES parameters.cpp PUBLIC fmha_device PRIVATE fmt::fmt)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(peers/cudnn)
add_subdirectory(hip)
add_subdirectory(fused)
fmha_library(kernels SOURCES families.cpp
             PUBLIC fmha_kernels_cpu fmha_kernels_fused fmha_kernels_cuda fmha_kernels_cudnn
                    fmha_kernels_hip)
