#include "problem/tiling.hpp"

#include <algorithm>
#include <numeric>

#include "ops/attention/visible_keys.hpp"
#include "problem/op.hpp"
#include "problem/sizes.hpp"

namespace fmha {
namespace {

using std::int64_t;

/// A block takes `tile_m` rows. Each strip of those multiplies whole steps of keys, from the first
/// step that one of its rows sees to the last.
struct Tiling {
  int64_t tile_m;
  int64_t strip_rows;
  int64_t step_keys;
  int64_t threads;
  int64_t packed_heads = 1;    ///< The query heads whose rows share a tile.
  int64_t unused_rows = 0;     ///< At the end of each strip.
  int64_t key_alignment = 1;   ///< Of a tile's first key.
  int64_t splits = 1;          ///< The blocks that share a tile's keys.
  bool is_persistent = false;  ///< Its strips also take one step when they see nothing.

  [[nodiscard]] int64_t used_in_strip() const { return strip_rows - unused_rows; }
  [[nodiscard]] int64_t used_in_tile() const { return tile_m / strip_rows * used_in_strip(); }
};

std::optional<Tiling> tiling_of(const Result& result) {
  const Problem& p = result.shape.problem;
  // A row may come from a file that was written by hand.
  const auto value = [&](const char* name) {
    const auto found = result.config.find(name);
    return found != result.config.end() && found->second <= 256 ? found->second : 0;
  };
  const int64_t m = value("tile_m");
  const int64_t n = value("tile_n");
  if (p.op != OpKind::attention || m < 16 || n < 16 || m % 16 != 0 || n % 16 != 0) return {};
  if (kv_dtype_of(p) == DType::fp8 || p.shared_kv) return {};
  const int64_t group = p.heads / p.kv_heads;
  if (result.kernel == "cuda/mma" && m % 64 == 0) {
    const int64_t warps = m < 256 ? 4 : 8;
    return Tiling{m, m / warps, n, 32 * warps};
  }
  if (result.kernel == "cuda/hopper" && m % 64 == 0) {
    const int64_t heads = hopper_packed_heads(p, m);
    return Tiling{.tile_m = m,
                  .strip_rows = 64,
                  .step_keys = n,
                  .threads = 2 * m + 128,
                  .packed_heads = heads,
                  .unused_rows = 64 % heads,
                  .key_alignment = p.page_size ? std::gcd(n, *p.page_size) : 1,
                  .is_persistent = true};
  }
  if (result.kernel == "cuda/decode" && m <= 64 && value("splits") > 0) {
    return Tiling{m, 16, n * m / 64, 128, group, 0, 1, value("splits")};
  }
  return std::nullopt;
}

/// Pairs of a row and a key.
struct Pairs {
  double multiplied = 0;
  double existing = 0;  ///< Of those, the ones whose row and key are both in the sequence.
};

/// One sequence of one packed head.
class TiledSequence {
 public:
  TiledSequence(const Problem& p, const Tiling& tiling, int64_t batch)
      : p_(p),
        tiling_(tiling),
        sequence_(p, batch),
        rows_(sequence_.queries * tiling.packed_heads) {}

  [[nodiscard]] Pairs pairs() const {
    Pairs pairs;
    for (int64_t top = 0; top < p_.seqlen_q * tiling_.packed_heads; top += tiling_.used_in_tile()) {
      if (top < rows_) {
        add_tile(pairs, top);
      } else if (tiling_.is_persistent) {
        pairs.multiplied += tiling_.tile_m * tiling_.step_keys;
      }
    }
    return pairs;
  }

 private:
  /// The window goes on sliding for rows past the end.
  [[nodiscard]] int64_t first_key(int64_t row) const {
    if (!p_.window) return 0;
    const int64_t next = sequence_.own_key(row / tiling_.packed_heads) + 1;
    return std::clamp<int64_t>(next - *p_.window, 0, sequence_.keys);
  }
  /// A row past the end stands for the last one.
  [[nodiscard]] int64_t end_key(int64_t row) const {
    return sequence_.visible_keys(std::min(row, rows_ - 1) / tiling_.packed_heads).end;
  }

  void add_tile(Pairs& pairs, int64_t top) const {
    const int64_t first = first_key(top) / tiling_.key_alignment * tiling_.key_alignment;
    const bool has_own_keys = p_.window || p_.layout == Layout::thd || !p_.seqlens_k.empty();
    const int64_t shared =
        has_own_keys ? end_key(top + tiling_.used_in_tile() - 1) - first : end_key(rows_ - 1);
    const int64_t each = tiling_.splits > 1 ? ceil_div(shared, tiling_.splits) : sequence_.keys;
    for (int64_t split = 0; split < tiling_.splits; ++split) {
      const int64_t from = first + split * each;
      for (int64_t row = top; row < top + tiling_.used_in_tile(); row += tiling_.used_in_strip()) {
        add_strip(pairs, row, from, std::min(from + each, sequence_.keys));
      }
    }
  }

  /// For a block that has the keys from `from` up to `to`.
  void add_strip(Pairs& pairs, int64_t top, int64_t from, int64_t to) const {
    const int64_t step = tiling_.step_keys;
    const int64_t least = tiling_.is_persistent ? 1 : 0;
    const int64_t seen = std::min(end_key(top + tiling_.used_in_strip() - 1), to) - from;
    const int64_t end = ceil_div(std::max(seen, least), step);
    const int64_t unseen = first_key(tiling_.is_persistent ? top : std::min(top, rows_ - 1)) - from;
    const int64_t first = std::clamp<int64_t>(unseen / step, 0, end - least);
    const int64_t rows = std::clamp<int64_t>(rows_ - top, 0, tiling_.used_in_strip());
    pairs.multiplied += tiling_.strip_rows * step * (end - first);
    pairs.existing += rows * (std::min(from + end * step, to) - std::min(from + first * step, to));
  }

  const Problem& p_;
  const Tiling& tiling_;
  reference::Sequence sequence_;
  int64_t rows_;
};

}  // namespace

// A power of two up to 16 leaves no row unused and has a quicker epilogue, which counts if the keys
// are few. Decoding takes no heed of them, so that it keeps its program as they grow.
int hopper_packed_heads(const Problem& p, int64_t tile_m) {
  const int64_t group = p.heads / p.kv_heads;
  const int64_t even = std::gcd(group, 16);
  if (group > 64) return static_cast<int>(even);
  const auto jobs = [&](int64_t heads) {
    return group / heads * ceil_div(p.seqlen_q, tile_m / 64 * (64 / heads));
  };
  const int64_t most_percent = p.seqlen_q > most_decoding_queries && p.seqlen_k < 512 ? 80 : 95;
  return static_cast<int>(100 * jobs(group) <= most_percent * jobs(even) ? group : even);
}

std::optional<TiledWork> tiled_work_of(const Result& result) {
  const std::optional<Tiling> tiling = tiling_of(result);
  if (!tiling) return std::nullopt;
  const Problem& p = result.shape.problem;
  const bool is_even = p.seqlens_q.empty() && p.seqlens_k.empty();
  const int64_t heads = p.heads / tiling->packed_heads;
  const int64_t copies = heads * (is_even ? p.batch : 1);
  Pairs all;
  for (int64_t batch = 0; batch < (is_even ? 1 : p.batch); ++batch) {
    const Pairs pairs = TiledSequence(p, *tiling, batch).pairs();
    all.multiplied += copies * pairs.multiplied;
    all.existing += copies * pairs.existing;
  }

  const int64_t tiles = ceil_div(p.seqlen_q * tiling->packed_heads, tiling->used_in_tile());
  const auto cluster = result.config.find("cluster");
  TiledWork work{.threads = static_cast<int>(tiling->threads),
                 .has_equal_blocks = is_even && (!has_diagonal(p) || tiles == 1),
                 .has_clusters = cluster != result.config.end() && cluster->second != 0};
  if (!tiling->is_persistent && p.seqlens_q.empty()) {
    work.blocks = p.batch * heads * tiles * tiling->splits;
  }
  // The tensor cores take features 16 at a time, and mma.sync gives them 8 at a time.
  const auto padded = [](int64_t features, int64_t step) {
    return ceil_div(features, step) * step;
  };
  const int64_t output_step = tiling->is_persistent ? 16 : 8;
  work.flops = 2 * all.multiplied * (padded(p.head_dim, 16) + padded(p.head_dim_v, output_step));
  const double unpadded_flops = 2 * all.existing * (p.head_dim + p.head_dim_v);
  work.padding_flops = work.flops - unpadded_flops;
  work.masked_flops = std::max(unpadded_flops - static_cast<double>(flops_of(p)), 0.0);
  return work;
}

}  // namespace fmha
