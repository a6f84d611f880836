set(host_sources families.cpp hip_family.cpp launch.cpp)
fmha_library(kernels_hip SOURCES ${host_sources}
             PUBLIC fmha_device_hip PRIVATE fmha_parameters fmt::fmt)
target_include_directories(fmha_kernels_hip PRIVATE .)

file(GLOB device_sources CONFIGURE_DEPENDS *.hip */*.cuh)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
fmha_embed(fmha_kernels_hip hip_kernel_files ${device_sources} ${host_sources})
