file(GLOB host_sources CONFIGURE_DEPENDS *.cpp */*.cpp)
fmha_library(kernels_cuda SOURCES ${host_sources}
             PUBLIC fmha_device_cuda fmha_parameters PRIVATE fmt::fmt)
target_include_directories(fmha_kernels_cuda PUBLIC .)

file(GLOB device_sources CONFIGURE_DEPENDS */*.cu */*.cuh)
fmha_embed(fmha_kernels_cuda cuda_kernel_files ${device_sources} ${host_sources})
