#include "ops/attention/sharp.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace fmha::reference {
namespace {

using std::int64_t;

/// Codes match by chance up to about half of this, which leaves a jump well above ln 2^13 = 9. A
/// float of this size is good to 2e-6, and fp16's tolerance is 5e-4 or more.
constexpr float peak = 32;
constexpr float landmark_height = 8;
/// Moves scores by a few tenths, so that the keys of a row share it unevenly.
constexpr float key_noise = 1.0F / 32;
/// Keeps the values within fp16 whatever the scale.
constexpr double largest_gain = 64;
constexpr std::array<int64_t, 3> tile_sizes{16, 64, 128};

enum Stream { codes, noise, head_seams, rows };

/// A multiple of `tile` with visible keys on both sides, or else the end of the keys.
int64_t random_seam(KeyRange keys, int64_t tile, Random random) {
  const int64_t first = keys.first / tile + 1;
  const int64_t count = (keys.end - 1) / tile - first + 1;
  return count > 0 ? (first + random.below(count)) * tile : keys.end;
}

}  // namespace

SharpHead::SharpHead(const Problem& problem, Random seed, int64_t batch, int64_t kv_head)
    : problem_(problem),
      sequence_(problem, batch),
      random_(seed[batch][kv_head]),
      batch_(batch),
      gain_(static_cast<float>(std::min(1 / std::sqrt(softmax_scale(problem)), largest_gain))) {
  const KeyRange keys = sequence_.visible_keys(sequence_.queries - 1);
  landmarks_ = {keys.end - 1, keys.first, keys.end, keys.first - 1};
  for (const int64_t tile : tile_sizes) {
    const int64_t seam = random_seam(keys, tile, random_[head_seams][tile]);
    landmarks_.insert(landmarks_.end(), {seam - 1, seam});
  }
  std::erase_if(landmarks_, [&](int64_t key) { return key < 0 || key >= sequence_.keys; });
  landmarks_.resize(std::min(std::ssize(landmarks_), problem.head_dim / 2));
}

double SharpHead::peak_score(const Problem& problem) {
  return problem.softcap ? *problem.softcap * std::tanh(peak / *problem.softcap) : peak;
}

int64_t SharpHead::feature_of(int64_t key) const {
  return std::find(landmarks_.begin(), landmarks_.end(), key) - landmarks_.begin();
}

void SharpHead::add_code(int64_t key, std::span<float> row) const {
  const Random code = random_[codes][key];
  const auto first = static_cast<std::int32_t>(landmarks_.size());
  const auto end = static_cast<std::int32_t>(row.size());
#pragma omp simd
  for (std::int32_t i = first; i < end; ++i) row[i] += std::copysign(1.0F, code.normal(i));
}

void SharpHead::fill_key(int64_t key, std::span<float> row) const {
  random_[noise][key].fill_normal(row);
  for (float& value : row) value *= key_noise;
  if (const int64_t feature = feature_of(key); feature < std::ssize(landmarks_)) {
    row[feature] += landmark_height;
  } else {
    add_code(key, row);
  }
  for (float& value : row) value *= gain_;
}

void SharpHead::fill_query(int64_t head, int64_t position, std::span<float> row) const {
  std::fill(row.begin(), row.end(), 0.0F);
  const KeyRange keys = sequence_.visible_keys(position);
  const Random random = random_[rows][head][position];
  const int64_t turn = batch_ * problem_.heads + head;
  if (position < sequence_.queries - 1) {
    const int64_t seam = random_seam(keys, tile_sizes[random.below(tile_sizes.size())], random[0]);
    // A cycle of three does not fall into step with tiles.
    aim_at_edge(std::array{keys.end, seam, keys.first}[(turn + position) % 3], row);
  } else if (turn % 2 == 0) {
    const std::span heights = row.first(landmarks_.size());
    random.fill_normal(heights);
    for (float& height : heights) height = (peak + height / 4) / landmark_height;
  } else {
    // A row that peaks in the tile where a kernel starts needs no rescale, so these take one end.
    aim_at_edge(turn % 4 == 1 ? keys.end : keys.first, row);
  }
  for (float& value : row) value *= gain_;
}

void SharpHead::aim_at_edge(int64_t edge, std::span<float> row) const {
  float coded_keys = 0;
  for (const int64_t key : {edge - 1, edge}) {
    if (key < 0 || key >= sequence_.keys) continue;
    if (const int64_t feature = feature_of(key); feature < std::ssize(landmarks_)) {
      row[feature] = peak / landmark_height;
    } else {
      add_code(key, row);
      ++coded_keys;
    }
  }
  // The products of a sum with its terms add up to its squared length.
  const std::span sum = row.subspan(landmarks_.size());
  const float squared_length = std::transform_reduce(sum.begin(), sum.end(), sum.begin(), 0.0F);
  const float factor = peak * coded_keys / std::max(squared_length, 1.0F);
  for (float& value : sum) value *= factor;
}

}  // namespace fmha::reference
