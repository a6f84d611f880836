// Which rows a block takes, and which keys they see.
#pragma once

#include "common/softmax.cuh"
#include "common/tiles.cuh"

namespace amd {

/// One tile of query rows of one head. A head's last rows come first: under a mask they take the
/// longest.
class Job {
 public:
  FMHA_INLINE explicit Job(const Params& params) : params_(params) {
    const u32 tiles = (params.seqlen_q + TILE_M - 1) / TILE_M;
    const u32 head_in_all = block_index() / tiles;
    first_row_ = (tiles - 1 - block_index() % tiles) * TILE_M;
    batch_ = head_in_all / params.heads;
    head_ = head_in_all % params.heads;
    kv_head_ = static_cast<u32>(head_) / params.group;
  }

  FMHA_INLINE int first_row() const { return first_row_; }
  FMHA_INLINE bool has_row(int row) const { return row < params_.seqlen_q; }
  FMHA_INLINE float scale_log2() const { return params_.scale_log2; }

  /// A row past the end stands for the last one.
  FMHA_INLINE Keys seen_by(int row) const {
    const int end = existing(row) + params_.diagonal + 1;
    const int begin = end - params_.window;
    return {begin > 0 ? begin : 0, end < params_.seqlen_k ? end : params_.seqlen_k};
  }
  FMHA_INLINE Keys seen_by_any(int first, int rows) const {
    return {seen_by(first).begin, seen_by(first + rows - 1).end};
  }
  FMHA_INLINE Keys seen_by_all(int first, int rows) const {
    return {seen_by(first + rows - 1).begin, seen_by(first).end};
  }

  FMHA_INLINE const char* query(int row) const {
    return params_.q.row(batch_, head_, existing(row));
  }
  FMHA_INLINE char* output(int row) const { return params_.o.row(batch_, head_, row); }
  FMHA_INLINE GlobalTile keys(int first) const { return tile(params_.k, first); }
  FMHA_INLINE GlobalTile values(int first) const { return tile(params_.v, first); }

 private:
  FMHA_INLINE int existing(int row) const { return has_row(row) ? row : params_.seqlen_q - 1; }

  FMHA_INLINE GlobalTile tile(const Tensor& tensor, int first) const {
    return {tensor.row(batch_, kv_head_, first), tensor.row_stride,
            static_cast<u32>(seen_by(params_.seqlen_q - 1).end - 1 - first)};
  }

  const Params& params_;
  int first_row_;
  int batch_;
  int head_;
  int kv_head_;
};

}  // namespace amd
