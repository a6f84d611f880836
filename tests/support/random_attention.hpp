#pragma once

#include <algorithm>

#include "problem/op.hpp"
#include "tests/support/dice.hpp"

namespace fmha::test {

/// A small problem with any combination of attention's features.
[[nodiscard]] inline Problem random_attention(Dice& dice) {
  const auto width = [&] { return dice.one_in(3) ? 64 * dice.up_to(2) : 8 * dice.up_to(32); };
  const DType dtype = dice.one_in(2) ? DType::fp16 : DType::bf16;
  Problem problem{.batch = dice.up_to(3),
                  .kv_heads = dice.up_to(2),
                  .seqlen_q = dice.up_to(dice.one_in(3) ? 4 : 150),
                  .seqlen_k = dice.up_to(dice.one_in(5) ? 20 : 300),
                  .head_dim = width(),
                  .head_dim_v = dice.one_in(2) ? width() : 0,
                  .dtype = dtype,
                  .mask = static_cast<Mask>(dice.up_to(3) - 1),
                  .sinks = dice.one_in(3),
                  .layout = dice.one_in(2) ? Layout::bhsd : Layout::bshd,
                  .lse = dice.one_in(3)};
  problem.heads = problem.kv_heads * dice.up_to(3);
  if (problem.mask != Mask::none && dice.one_in(2)) problem.window = dice.up_to(100);
  if (dice.one_in(4)) problem.scale = 1.0 / static_cast<double>(dice.up_to(30));
  if (dice.one_in(3)) problem.softcap = dice.up_to(50);
  if (dice.one_in(3)) problem.page_size = dice.one_in(2) ? 16 * dice.up_to(8) : dice.up_to(40);
  for (const auto& [lengths, longest] : {std::pair{&problem.seqlens_q, problem.seqlen_q},
                                         std::pair{&problem.seqlens_k, problem.seqlen_k}}) {
    lengths->resize(dice.one_in(3) ? problem.batch : 0);
    for (std::int64_t& length : *lengths) length = dice.one_in(8) ? 0 : dice.up_to(longest);
  }
  if (problem.mask == Mask::none && dice.one_in(2)) {
    problem.window_right = dice.up_to(100);
    if (dice.one_in(2)) problem.window = dice.up_to(100);
  }
  problem.alibi = dice.one_in(4);
  const bool has_tokens = std::ranges::count(problem.seqlens_q, 0) < problem.batch;
  if (dice.one_in(3) && has_tokens) problem.layout = Layout::thd;
  return canonical(problem);
}

/// Such a problem with an FP8 cache, and perhaps FP8 queries or a V that is part of K.
[[nodiscard]] inline Problem random_fp8_attention(Dice& dice) {
  Problem problem = random_attention(dice);
  problem.head_dim = 16 * ceil_div(problem.head_dim, 16);
  problem.head_dim_v = 16 * ceil_div(problem.head_dim_v, 16);
  problem.shared_kv = problem.head_dim_v <= problem.head_dim && dice.one_in(4);
  problem.kv_dtype = DType::fp8;
  if (dice.one_in(2)) problem.dtype = DType::fp8;
  return canonical(problem);
}

/// Such a problem in FP8, which is long enough for cuda/hopper to round its weights to FP8 too.
[[nodiscard]] inline Problem random_long_fp8_attention(Dice& dice) {
  Problem problem = random_attention(dice);
  problem.dtype = DType::fp8;
  problem.heads = dice.up_to(2);
  problem.kv_heads = 1;
  problem.head_dim = 16 * dice.up_to(4);
  problem.head_dim_v = 64 + 16 * dice.up_to(4);
  problem.seqlen_q = 150 + dice.up_to(50);
  problem.seqlen_k = 2100 + dice.up_to(1200);
  if (problem.window) *problem.window += 2048;
  if (!problem.seqlens_q.empty()) problem.seqlens_q.front() = problem.seqlen_q;
  if (!problem.seqlens_k.empty()) problem.seqlens_k.front() = problem.seqlen_k;
  return canonical(problem);
}

/// Such a problem with a head dim above 256.
[[nodiscard]] inline Problem random_wide_attention(Dice& dice) {
  Problem problem = random_attention(dice);
  problem.head_dim = dice.one_in(2) ? 576 : 256 + 8 * dice.up_to(40);
  problem.head_dim_v = dice.one_in(2) ? 512 : 128 * dice.up_to(4);
  problem.shared_kv = problem.head_dim_v <= problem.head_dim && dice.one_in(2);
  problem.deterministic = dice.one_in(5);
  return canonical(problem);
}

/// The backward pass of such a problem.
[[nodiscard]] inline Problem random_backward(Dice& dice) {
  Problem problem = random_attention(dice);
  problem.op = OpKind::attention_backward;
  problem.page_size.reset();
  problem.lse = false;
  problem.deterministic = dice.one_in(3);
  if (std::ranges::count(problem.seqlens_k, 0) == problem.batch) problem.seqlens_k.front() = 1;
  return canonical(problem);
}

/// A server's step: decodes, speculative tokens, prefill chunks and empty places, of skewed lengths
/// that grow with `size`.
[[nodiscard]] inline Problem random_serving_batch(Dice& dice, std::int64_t size) {
  Problem problem{.kv_heads = dice.up_to(2),
                  .head_dim = 64 * dice.up_to(2),
                  .dtype = dice.one_in(2) ? DType::fp16 : DType::bf16,
                  .mask = Mask::causal,
                  .sinks = dice.one_in(4),
                  .layout = Layout::thd,
                  .seqlens_q = {1},
                  .seqlens_k = {dice.up_to(5000 * size)},
                  .lse = dice.one_in(2),
                  .deterministic = dice.one_in(5)};
  problem.heads = problem.kv_heads * dice.up_to(8);
  if (dice.one_in(4)) problem.window = dice.up_to(500 * size);
  if (!dice.one_in(4)) problem.page_size = dice.one_in(2) ? 16 * dice.up_to(4) : dice.up_to(3);
  for (std::int64_t left = dice.up_to(dice.one_in(3) ? 40 * size : 6 * size); left > 0; --left) {
    const std::int64_t queries = dice.one_in(8)   ? 0
                                 : dice.one_in(8) ? dice.up_to(40 * size)
                                                  : dice.up_to(3);
    problem.seqlens_q.push_back(queries);
    problem.seqlens_k.push_back(queries + dice.up_to(dice.one_in(6) ? 600 * size : 100 * size) - 1);
  }
  return canonical(problem);
}

}  // namespace fmha::test
