fmha_library(kernels_hip SOURCES families.cpp hip_family.cpp launch.cpp
             PUBLIC fmha_device_hip fmha_shipped_family PRIVATE fmt::fmt)
target_include_directories(fmha_kernels_hip PRIVATE .)

file(GLOB sources CONFIGURE_DEPENDS *.hip */*.cuh)
fmha_embed(fmha_kernels_hip hip_kernel_files ${sources})
