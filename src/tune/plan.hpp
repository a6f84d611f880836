#pragma once

#include "input/space.hpp"
#include "store/store.hpp"
#include "tune/entry.hpp"

namespace fmha {

/// What fmha-tune is to try, and how.
struct Search {
  Families families;  ///< Of the device's kind, in the order that breaks ties.
  Space space;
  std::optional<FixedSampling> fixed;  ///< Absent: samples go where they matter.
  bool force = false;                  ///< Measure again what the database holds.
};

/// A shape's contest as the database leaves it.
struct Plan {
  Contest contest;
  std::optional<Result> refusal;  ///< Why there are no entries.
  /// The points of the space, family by family, and any stored winner that is not among them.
  std::vector<Entry> entries;
  std::vector<Result> stored_winners;
  std::vector<Result> other_winners;  ///< Those of families that this search leaves out.
  DeviceInfo device;

  /// The entries of each family.
  [[nodiscard]] std::vector<Field> by_family();
};

/// The points of the space for each of the families that supports the shape, each point once.
[[nodiscard]] std::vector<Entry> entries_for(const Shape& shape, const Conditions& conditions,
                                             const Families& families, const Space& space);

[[nodiscard]] Plan make_plan(const Shape& shape, const Conditions& conditions, const Search& search,
                             const Store& store);

}  // namespace fmha
