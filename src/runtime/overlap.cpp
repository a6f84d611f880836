#include "runtime/overlap.hpp"

#include <algorithm>

namespace fmha {
namespace {

using std::int64_t;

/// The offsets 0, `step`, … `last` · `step`, in bytes.
struct Axis {
  int64_t step = 0;
  int64_t last = 0;
};

int64_t reach_of(std::span<const Axis> axes) {
  int64_t reach = 0;
  for (const Axis& axis : axes) reach += axis.step * axis.last;
  return reach;
}

/// Whether an offset of each axis can add up to `sum`. The longest steps come first.
bool can_sum_to(std::span<const Axis> axes, int64_t sum, int& tries_left) {
  if (axes.empty() || axes.front().step == 0) return sum == 0;
  Axis axis = axes.front();
  for (axes = axes.subspan(1); !axes.empty() && axes.front().step == axis.step;
       axes = axes.subspan(1)) {
    axis.last += axes.front().last;
  }
  const int64_t reach = reach_of(axes);
  for (int64_t count = std::min(axis.last, sum / axis.step);
       count >= 0 && sum - count * axis.step <= reach && --tries_left > 0; --count) {
    if (can_sum_to(axes, sum - count * axis.step, tries_left)) return true;
  }
  return false;
}

void add_axes(const Region& region, std::span<Axis> axes) {
  for (std::size_t i = 0; i < 3; ++i)
    axes[i] = {region.strides[i] * region.element_bytes, region.sizes[i] - 1};
  axes[3] = {1, region.sizes[3] * region.element_bytes - 1};
}

}  // namespace

bool overlap(const Region& a, const Region& b) {
  std::array<Axis, 8> axes;
  add_axes(a, std::span(axes).first(4));
  add_axes(b, std::span(axes).last(4));
  // A byte counted from the start of `a` is one counted back from the end of `b`.
  const int64_t sum = reinterpret_cast<std::intptr_t>(b.data) + reach_of(std::span(axes).last(4)) -
                      reinterpret_cast<std::intptr_t>(a.data);
  if (sum < 0 || sum > reach_of(axes)) return false;
  std::ranges::sort(axes, std::greater(), &Axis::step);
  int tries_left = 1000;
  return can_sum_to(axes, sum, tries_left);
}

}  // namespace fmha
