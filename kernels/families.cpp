#include "kernels/families.hpp"

#include "kernels/cuda/hopper/family.hpp"

namespace fmha {

Families shipped_families() {
  return {
      cuda_hopper_family(),
  };
}

}  // namespace fmha
