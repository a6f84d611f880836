fmha_library(kernels_cpu SOURCES family.cpp flash.cpp PUBLIC fmha_shipped_family
             PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# The kernel is timed, so it is built the same way in every build type.
target_compile_options(fmha_kernels_cpu PRIVATE -O2)
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp ../../src/device/cpu/simd_targets.hpp)
fmha_embed(fmha_kernels_cpu cpu_flash_files ${sources})
