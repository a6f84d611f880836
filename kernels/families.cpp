#include "kernels/families.hpp"

#include "kernels/cpu/family.hpp"
#include "kernels/cuda/decode/family.hpp"
#include "kernels/cuda/hopper/family.hpp"
#include "kernels/cuda/mma/family.hpp"
#include "kernels/cudnn/family.hpp"

namespace fmha {

Families shipped_families() {
  return {
      cuda_decode_family(),
      cuda_hopper_family(),
      cuda_mma_family(),
      cpu_flash_family(),
      cudnn_family(),
  };
}

}  // namespace fmha
