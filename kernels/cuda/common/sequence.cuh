// One sequence of the batch: which keys its queries see, where those lie, and how a row ends.
#pragma once

#include "common/rules.cuh"
#include "common/softmax.cuh"
#include "common/switches.cuh"
#include "ptx/memory.cuh"

/// The keys from `first` up to, but not including, `end`. There are none if `end` is no greater.
struct KeyRange {
  int first;
  int end;

  FMHA_DEVICE KeyRange counted_from(int key) const { return {first - key, end - key}; }
};

/// What ALiBi takes from a row's score for each key between it and the row's own, before scaling.
struct Slope {
  float step;
  int own_key;
};

/// Descales are folded into the softmax's scale, unless a softcap or ALiBi needs the true scores.
constexpr bool descales_scores = fp8_kv && (softcapped || has_alibi);

/// Offsets, lengths and pages are the caller's data, and are held within the tensors.
class Sequence {
 public:
  /// For a tile of queries from `position` on. A tile of nothing but padding gets no keys.
  FMHA_DEVICE Sequence(const Rules& rules, int batch, int position)
      : rules_(rules),
        batch_(batch),
        queries_(ragged_q && !packs_queries ? length(rules.seqlens_q, rules.seqlen_q)
                                            : rules.seqlen_q),
        keys_(ragged_k && !packs_keys ? length(rules.seqlens_k, rules.seqlen_k) : rules.seqlen_k) {
    if constexpr (packs_queries) first_query_ = unpack(rules.offsets_q, rules.tokens_q, queries_);
    if constexpr (packs_keys) first_key_ = unpack(rules.offsets_k, rules.tokens_k, keys_);
    if (is_padding(position)) keys_ = 0;
  }

  /// Where the sequence starts in Q and O, and in an unpaged K and V, as Strided counts.
  FMHA_DEVICE int query_batch() const { return packs_queries ? first_query_ : batch_; }
  FMHA_DEVICE int key_batch() const { return packs_keys ? first_key_ : batch_; }
  /// The queries, and the padding after them.
  FMHA_DEVICE int positions() const { return packs_queries ? queries_ : rules_.seqlen_q; }
  FMHA_DEVICE int key_positions() const { return packs_keys ? keys_ : rules_.seqlen_k; }
  FMHA_DEVICE int queries() const { return queries_; }
  FMHA_DEVICE int keys() const { return keys_; }
  FMHA_DEVICE bool is_padding(int position) const { return ragged_q && position >= queries_; }

  /// Neither end falls from one position to the next.
  FMHA_DEVICE KeyRange keys_seen(int position) const {
    if constexpr (!causal) return {0, keys_};
    const int end = position + diagonal() + 1;
    return {windowed ? lesser(greater(end - rules_.window, 0), keys_) : 0, lesser(keys_, end)};
  }

  /// The other way round, with positions that may lie outside the sequence.
  FMHA_DEVICE KeyRange positions_seeing(int key) const {
    constexpr int far = 1 << 30;
    if constexpr (!causal) return {0, far};
    const int first = key - diagonal();
    return {first, windowed ? first + rules_.window : far};
  }

  /// keys_seen(), with a row beyond the last query standing for that query.
  FMHA_DEVICE KeyRange keys_for_row(int position) const {
    return keys_seen(lesser(position, queries_ - 1));
  }

  /// The keys that some query sees. The others may hold anything.
  FMHA_DEVICE KeyRange keys_in_use() const {
    return {keys_seen(0).first, keys_seen(queries_ - 1).end};
  }

  /// What a product of Q and K is multiplied by to give a score. It is above 0, so that a masked
  /// score stays minus infinity.
  FMHA_DEVICE float score_descale(int head) const {
    const float of_q = fp8_q ? descale(rules_.q_descales, head) : 1.0F;
    return fp8_kv ? fmaxf(of_q * descale(rules_.k_descales, head), 0x1p-100F) : 1.0F;
  }

  /// For the Softmax.
  FMHA_DEVICE float scale_log2(int head) const {
    return fp8_kv && !descales_scores ? rules_.scale_log2 * score_descale(head) : rules_.scale_log2;
  }

  /// With the row's own key counted from `key`.
  FMHA_DEVICE Slope slope(int head, int position, int key) const {
    return {ptx::load_input(rules_.slopes + head) * rules_.alibi_ratio,
            position + diagonal() - rules_.window_right - key};
  }

  /// Returns the page of a key, and leaves in `key` its position on that page.
  FMHA_DEVICE int take_page(int& key) const {
    int index = key;
    key = take_digit(index, rules_.page_size);
    const u32 page = ptx::load_input(rules_.page_table + batch_ * rules_.page_table_stride + index);
    return page < rules_.last_page ? page : rules_.last_page;
  }

  FMHA_DEVICE float* lse_of(int head, int position) const {
    return rules_.lse + (packs_queries
                             ? i64{head} * rules_.tokens_q + first_query_ + position
                             : (i64{batch_} * rules_.heads + head) * rules_.seqlen_q + position);
  }

  /// Returns what a row's output must be scaled by: 0 if it saw no key. `offset` and `total` are
  /// the softmax's. One of the threads that share a row `stores` its log-sum-exp.
  FMHA_DEVICE float finish_row(int head, int position, float offset, float total,
                               bool stores) const {
    if (is_padding(position)) {
      offset = no_offset;
      total = 0.0F;
    }
    const float shrink = has_sinks ? add_sink(head, offset, total) : 1.0F;
    if (writes_lse && stores && position < positions()) {
      ptx::store_global(lse_of(head, position), (offset + ptx::log2(total)) * (1.0F / log2_e));
    }
    const float gain = fp8_kv ? shrink * descale(rules_.v_descales, head) : shrink;
    return total == 0.0F ? 0.0F : gain * ptx::reciprocal(total);
  }

  /// The same for a thread's two rows of the strip of 16 that starts at `position`. Each position
  /// has a row for each of `Heads` heads, and `skew` of those come before the strip. Only its first
  /// `rows` store their log-sum-exp.
  template <int Heads = 1>
  FMHA_DEVICE RowPair finish_rows(const Softmax& softmax, int head, int position, int lane,
                                  int skew = 0, int rows = 16) const {
    const RowPair offsets = softmax.offsets();
    RowPair factor = softmax.totals();
    FMHA_UNROLL
    for (int row = 0; row < 2; ++row) {
      const u32 own = skew + 8 * row + lane / 4;
      factor.of[row] =
          finish_row(head + own % Heads, position + own / Heads, offsets.of[row], factor.of[row],
                     lane % 4 == 0 && (rows == 16 || 8 * row + lane / 4 < rows));
    }
    return factor;
  }

 private:
  static constexpr bool packs_queries = packs_sequences;
  static constexpr bool packs_keys = packs_sequences && !paged;

  /// Returns the first token, and cuts `most` down to the length.
  FMHA_DEVICE int unpack(const int* offsets, int tokens, int& most) const {
    const int first = length(offsets, tokens);
    most = lesser(greater(length(offsets + 1, tokens) - first, 0), most);
    return first;
  }

  FMHA_DEVICE int length(const int* lengths, int most) const {
    return lesser(greater(ptx::load_input(lengths + batch_), 0), most);
  }

  FMHA_DEVICE float descale(const Descales& descales, int head) const {
    return ptx::load_input(descales.data + batch_ * descales.batch_stride +
                           rules_.group.quotient(head) * descales.head_stride);
  }

  FMHA_DEVICE int diagonal() const {
    if constexpr (ragged_q || ragged_k)
      return rules_.ends_aligned ? keys_ - queries_ + rules_.window_right : 0;
    return rules_.diagonal;
  }

  /// A sink is one more key, with no value. Returns the factor by which the other weights shrink.
  FMHA_DEVICE float add_sink(int head, float& offset, float& total) const {
    const float sink = ptx::rounded_product(ptx::load_input(rules_.sinks + head), log2_e);
    const float raised = fmaxf(offset, sink);
    const float shrink = ptx::exp2(offset - raised);
    total = fmaf(total, shrink, ptx::exp2(sink - raised));
    offset = raised;
    return shrink;
  }

  const Rules& rules_;
  int batch_;
  int queries_;
  int keys_;
  int first_query_ = 0;
  int first_key_ = 0;
};
