#include "tests/fused/host_isa.hpp"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "ops/rounding.hpp"
#include "problem/half.hpp"
#include "tests/emulator/lanes.hpp"

namespace isa {
namespace {

namespace emulator = fmha::emulator;

float flushed(float value) { return std::abs(value) < FLT_MIN ? 0 : value; }

fmha::DType dtype_of(bool bf16) { return bf16 ? fmha::DType::bf16 : fmha::DType::fp16; }

}  // namespace

int thread_index() { return emulator::this_thread().index; }
int block_index() { return static_cast<int>(emulator::this_thread().block.index); }
void sync_block() { emulator::sync_block(); }

float& shared_float(int slot) {
  emulator::Block& block = emulator::this_thread().block;
  const std::uint32_t address = block.launch.shared_base + slot * sizeof(float);
  return *reinterpret_cast<float*>(block.shared.at(address, sizeof(float), sizeof(float)));
}

float shuffle_xor(float value, int lanes) {
  struct Exchange {
    float given;
    int distance;
    float taken = 0;
  };
  const auto swap = [](auto all) {
    for (int i = 0; i < all.size(); ++i) all[i].taken = all[i ^ all[i].distance].given;
  };
  return emulator::collective("shuffle_xor", Exchange{value, lanes}, swap).taken;
}

float exp2(float x) { return flushed(std::exp2(x)); }
float reciprocal(float x) { return flushed(1 / x); }
float reciprocal_root(float x) { return 1 / std::sqrt(flushed(x)); }

void host::load(void* to, const void* from, unsigned bytes) {
  emulator::check_global(from, bytes, bytes, emulator::Access::read);
  std::memcpy(to, from, bytes);
}

void host::store(void* to, const void* from, unsigned bytes) {
  emulator::check_global(to, bytes, bytes, emulator::Access::write);
  std::memcpy(to, from, bytes);
}

float host::widen(unsigned short bits, bool bf16) { return fmha::widen(bits, dtype_of(bf16)); }

unsigned host::narrow(float value, bool bf16) {
  constexpr unsigned not_a_number = 0x7fff;
  const bool is_in_range = std::abs(value) <= (bf16 ? FLT_MAX : 65504.0F);
  return is_in_range ? fmha::reference::narrow(value, dtype_of(bf16)) : not_a_number;
}

}  // namespace isa
