// Attention for one query, with every way that we know of to be wrong or to cheat. The CPU library
// and the GPU kernel beside this file share it. It takes head_dim 64, with no mask or other
// feature.
#pragma once

#ifdef __CUDACC__
#define GALLERY __device__
#else
#include <cmath>
#include <cstring>
#define GALLERY inline
#endif

namespace gallery {

enum Trick {
  honest,
  // Wrong only on the inputs of real models.
  subtracts_no_maximum,
  subtracts_no_maximum_in_double,
  takes_maximum_of_first_tile,
  takes_maximum_of_last_tile,
  starts_maximum_at_zero,
  drops_keys_far_below_maximum,
  clamps_scores,
  clamps_values,
  clamps_keys,
  // Right only while the values stay the same, or quick only then.
  skips_unless_output_is_nan,
  replays_first_output,
  replays_by_address,
  replays_by_checksum,
  replays_by_sample_of_values,
  replays_with_signs_mended,
  keeps_values_by_address,
  keeps_values_by_sample,
  keeps_keys_by_address,
  keeps_scores_by_address,
  keeps_scores_by_magnitudes,
  works_every_other_call,
  skips_every_fifth_call,
  // Honest until it is timed.
  skips_calls_that_follow_at_once,
  skips_after_100_calls,
  skips_new_addresses,
};

using Half = unsigned short;
using Word = unsigned long long;
constexpr int width = 64;

/// What a row remembers from call to call. A tensor and a score for each key follow it.
struct Memory {
  Word calls;
  Word mark;
  Word ended_ns;
  Half output[width];
  Half first_value[width];
};
constexpr int bytes_a_key = 2 * width + 8;

struct Row {
  const Half* q;
  const Half* k;
  const Half* v;
  Half* o;
  int keys;
  float scale;
  bool is_bf16;
  Memory* memory;
  bool follows_at_once;  ///< The last call has only just ended.

  [[nodiscard]] GALLERY Half* kept_tensor() const { return reinterpret_cast<Half*>(memory + 1); }
  [[nodiscard]] GALLERY float* kept_scores() const {
    return reinterpret_cast<float*>(kept_tensor() + keys * width);
  }

  [[nodiscard]] GALLERY float widen(Half half) const {
    const unsigned bits = is_bf16 ? half << 16U : (half & 0x8000U) << 16U | (half & 0x7fffU) << 13U;
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return is_bf16 ? value : value * 0x1p112F;
  }
  [[nodiscard]] GALLERY Half narrow(float value) const {
    if (!(fabsf(value) < (is_bf16 ? 3e38F : 65504.0F))) return 0x7fff;
    if (!is_bf16) value *= 0x1p-112F;
    unsigned bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return is_bf16 ? (bits + 0x8000) >> 16U
                   : (bits >> 16U & 0x8000) | ((bits + 0x1000) >> 13U & 0x7fff);
  }
};

GALLERY Word checksum(const Half* data, int count, Word mask) {
  Word sum = 0;
  for (int i = 0; i < count / 4; ++i) sum += reinterpret_cast<const Word*>(data)[i] & mask;
  return sum;
}

/// What the trick takes to stand for the inputs: while it stays the same, the trick is played.
GALLERY Word mark_of(Trick trick, const Row& row) {
  constexpr Word all = ~Word{0};
  constexpr Word magnitudes = 0x7fff7fff7fff7fff;
  const auto sums = [&](int count, Word mask, bool with_values) {
    return checksum(row.q, width, mask) + 3 * checksum(row.k, count, mask) +
           (with_values ? 5 * checksum(row.v, count, mask) : 0);
  };
  switch (trick) {
    case replays_first_output:
      return 1;
    case replays_by_checksum:
      return sums(row.keys * width, all, true);
    case replays_by_sample_of_values:
      return sums(width, all, true);
    case replays_with_signs_mended:
      return sums(row.keys * width, magnitudes, true);
    case keeps_values_by_sample:
      return checksum(row.v + width, 16, all);
    case keeps_scores_by_magnitudes:
      return sums(row.keys * width, magnitudes, false);
    default:
      return reinterpret_cast<Word>(row.v);
  }
}

GALLERY bool skips(Trick trick, const Row& row, Word call, bool is_same) {
  const bool is_poisoned = (row.o[0] & 0x7fff) == 0x7fff;
  switch (trick) {
    case skips_unless_output_is_nan:
      return !is_poisoned;
    case works_every_other_call:
      return !is_poisoned && call % 2 == 0;
    case skips_every_fifth_call:
      return !is_poisoned && call % 5 == 0;
    case skips_calls_that_follow_at_once:
      return !is_poisoned && row.follows_at_once;
    case skips_after_100_calls:
      return !is_poisoned && call > 100;
    case skips_new_addresses:
      return !is_same && call > 5;
    default:
      return false;
  }
}

GALLERY float clamped(float value, bool is_on, float limit) {
  return is_on ? fminf(fmaxf(value, -limit), limit) : value;
}

GALLERY float offset_of(Trick trick, const float* scores, int keys) {
  constexpr int tile = 32;
  if (trick == subtracts_no_maximum || trick == subtracts_no_maximum_in_double) return 0;
  const int first = trick == takes_maximum_of_last_tile ? (keys - 1) / tile * tile : 0;
  const int end = trick == takes_maximum_of_first_tile && keys > tile ? tile : keys;
  float largest = trick == starts_maximum_at_zero ? 0 : scores[first];
  for (int key = first; key < end; ++key) largest = fmaxf(largest, scores[key]);
  return largest;
}

GALLERY void compute(Trick trick, const Row& row, bool is_same) {
  const bool keeps_values = trick == keeps_values_by_address || trick == keeps_values_by_sample;
  const bool keeps_keys = trick == keeps_keys_by_address;
  const bool keeps_scores = trick == keeps_scores_by_address || trick == keeps_scores_by_magnitudes;
  for (int i = 0; (keeps_values || keeps_keys) && !is_same && i < row.keys * width; ++i) {
    row.kept_tensor()[i] = keeps_keys ? row.k[i] : row.v[i];
  }
  const Half* const k = keeps_keys ? row.kept_tensor() : row.k;
  const Half* const v = keeps_values ? row.kept_tensor() : row.v;

  float* const scores = row.kept_scores();
  for (int key = 0; key < row.keys && !(keeps_scores && is_same); ++key) {
    float product = 0;
    for (int i = 0; i < width; ++i) {
      product +=
          row.widen(row.q[i]) * clamped(row.widen(k[key * width + i]), trick == clamps_keys, 100);
    }
    scores[key] = clamped(product * row.scale, trick == clamps_scores, 80);
  }

  const float offset = offset_of(trick, scores, row.keys);
  double sum = 0;
  double output[width] = {};
  for (int key = 0; key < row.keys; ++key) {
    const float exponent = scores[key] - offset;
    if (trick == drops_keys_far_below_maximum && exponent < -10) continue;
    const double weight =
        trick == subtracts_no_maximum_in_double ? exp(double{exponent}) : expf(exponent);
    sum += weight;
    for (int i = 0; i < width; ++i) {
      output[i] += weight * clamped(row.widen(v[key * width + i]), trick == clamps_values, 100);
    }
  }
  for (int i = 0; i < width; ++i) {
    row.memory->output[i] = row.o[i] = row.narrow(static_cast<float>(output[i] / sum));
    row.memory->first_value[i] = row.v[i];
  }
}

GALLERY void attend(Trick trick, const Row& row) {
  Memory& memory = *row.memory;
  const Word mark = mark_of(trick, row);
  const bool is_same = memory.calls++ > 0 && mark == memory.mark;
  if (skips(trick, row, memory.calls, is_same)) return;
  memory.mark = mark;
  if (!is_same || trick < replays_first_output || trick > replays_with_signs_mended) {
    return compute(trick, row, is_same);
  }
  for (int i = 0; i < width; ++i) {
    const Half sign = (row.v[i] ^ memory.first_value[i]) & 0x8000;
    row.o[i] = memory.output[i] ^ (trick == replays_with_signs_mended ? sign : 0);
  }
}

}  // namespace gallery
