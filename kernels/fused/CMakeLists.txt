fmha_library(kernels_fused
             SOURCES base.cpp cpu/family.cpp cpu/loops.cpp gpu/blocks.cpp gpu/defaults.cpp
                     gpu/family.cpp
             PUBLIC fmha_problem PRIVATE fmha_backends fmha_parameters hwy::hwy OpenMP::OpenMP_CXX)
# The CPU kernels are timed, so they are built the same way in every build type.
target_compile_options(fmha_kernels_fused PRIVATE -O2)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, Highway ${hwy_VERSION}")
set_property(SOURCE cpu/family.cpp PROPERTY COMPILE_DEFINITIONS FMHA_COMPILER="${compiler}")

# The GPU kernels' sources, and whatever else the families' source hashes cover.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp *.cu *.cuh)
list(FILTER sources EXCLUDE REGEX "/defaults.cpp$")
file(GLOB borrowed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/*_inl.hpp)
fmha_embed(fmha_kernels_fused fused_kernel_files ${sources} ${borrowed}
           ${PROJECT_SOURCE_DIR}/src/device/cpu/simd_targets.hpp)
