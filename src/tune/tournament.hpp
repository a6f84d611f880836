#pragma once

#include "tune/plan.hpp"
#include "tune/rig.hpp"

namespace fmha {

/// What came of a shape.
struct Outcome {
  Result best;               ///< The winner, or else the failure that says most.
  std::vector<Result> rows;  ///< Every point.
};

/// Takes one shape from its plan to its winners, and stores each result as it comes.
class Tournament {
 public:
  /// The search and the store outlive this.
  Tournament(Plan plan, const Search& search, Store& store)
      : plan_(std::move(plan)), search_(search), store_(store) {}

  /// The entries that are still to be tried.
  [[nodiscard]] Field pending();
  /// Whether nothing is left to run.
  [[nodiscard]] bool is_settled();
  [[nodiscard]] bool has_verified_entry() const;

  /// The pending entries, each family's default config first: the order for a quick answer.
  [[nodiscard]] Field likeliest_first(const DeviceInfo& device);

  /// Verifies and samples a pending entry.
  void try_entry(Rig& rig, Entry& entry);
  /// Once none is pending: picks each family's winner, and measures those afresh.
  void decide(Rig& rig);

  /// Names the winners from what is known, even if time ran out, and stores the rest.
  Outcome conclude();

 private:
  [[nodiscard]] Field finalists_of(const Field& family) const;
  [[nodiscard]] Field choose_leaders(Rig& rig);
  [[nodiscard]] Field leaders();
  void save_changes(bool with_untried);

  Plan plan_;
  const Search& search_;
  Store& store_;
};

}  // namespace fmha
