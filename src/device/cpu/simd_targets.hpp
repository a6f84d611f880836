#pragma once

// Include this before any Highway header. It limits the targets, which keeps the build short and
// makes the device name the very target that the kernels run. SVE is left out because its vectors
// cannot be kept in arrays; such CPUs run NEON.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
