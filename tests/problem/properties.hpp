#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <ostream>

#include "problem/keys.hpp"
#include "problem/op.hpp"

namespace fmha {

inline void PrintTo(const Problem& problem, std::ostream* out) { *out << problem_key(problem); }

inline void PrintTo(const Shape& shape, std::ostream* out) {
  *out << "'" << shape.label << "' " << problem_key(shape.problem);
}

}  // namespace fmha

namespace fmha::test {

/// Checks a property on the same cases in every run, unless RC_PARAMS names others.
template <typename Property>
void check_property(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=500", /*overwrite=*/0);
  EXPECT_TRUE(rc::check(property));
}

// These draw values inside a property.

inline std::int64_t pick(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool pick_flag() { return pick(0, 1) == 1; }

/// A small canonical attention problem, with any mix of features.
inline Problem pick_attention() {
  Problem p{.batch = pick(1, 3), .kv_heads = pick(1, 3), .dtype = static_cast<DType>(pick(0, 1))};
  p.heads = p.kv_heads * pick(1, 3);
  p.seqlen_q = pick(1, 24);
  p.seqlen_k = pick(1, 24);
  p.head_dim = pick(1, 130);
  p.head_dim_v = pick(1, 130);
  p.mask = static_cast<Mask>(pick(0, 2));
  if (p.mask != Mask::none && pick_flag()) p.window = pick(1, 30);
  if (pick_flag()) p.scale = 1.0 / static_cast<double>(pick(1, 99));
  if (pick_flag()) p.softcap = static_cast<double>(pick(1, 99)) / 2;
  p.sinks = pick_flag();
  p.layout = static_cast<Layout>(pick(0, 1));
  const auto lengths = [&](std::int64_t longest) {
    std::vector<std::int64_t> all(pick_flag() ? p.batch : 0);
    for (std::int64_t& length : all) length = pick(0, longest);
    return all;
  };
  p.seqlens_q = lengths(p.seqlen_q);
  p.seqlens_k = lengths(p.seqlen_k);
  if (pick_flag()) p.page_size = pick(1, 64);
  p.lse = pick_flag();
  return canonical(p);
}

/// A canonical problem of any op.
inline Problem pick_problem() {
  if (pick(0, 2) < 2) return pick_attention();
  Problem p{.op = static_cast<OpKind>(pick(1, 3)), .rows = pick(1, 9), .features = pick(1, 9999)};
  if (p.op == OpKind::geglu) p.gelu = static_cast<Gelu>(pick(0, 1));
  if (p.op == OpKind::rmsnorm_residual) {
    p.eps = static_cast<double>(pick(1, 99)) * 1e-7;
    p.write_residual = pick_flag();
  }
  return canonical(p);
}

}  // namespace fmha::test
