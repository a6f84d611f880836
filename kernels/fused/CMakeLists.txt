fmha_library(kernels_fused
             SOURCES base.cpp cpu/family.cpp cpu/loops.cpp gpu/blocks.cpp gpu/defaults.cpp
                     gpu/family.cpp
             PUBLIC fmha_shipped_family PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# The CPU kernels are timed, so they are built the same way in every build type.
target_compile_options(fmha_kernels_fused PRIVATE -O2)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu *.cuh constants.hpp operands.hpp)
fmha_embed(fmha_kernels_fused fused_gpu_files ${sources})
file(GLOB sources CONFIGURE_DEPENDS cpu/* constants.hpp ../cpu/*_inl.hpp
                                    ../../src/device/cpu/simd_targets.hpp)
fmha_embed(fmha_kernels_fused fused_cpu_files ${sources})
