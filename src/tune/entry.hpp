#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/family.hpp"
#include "tune/compile_pool.hpp"
#include "tune/conditions.hpp"

namespace fmha {

/// One config on one shape, with what is known of it.
struct Entry {
  std::shared_ptr<const Family> family;
  Result result;
  bool is_pending = false;  ///< Still to be verified and timed.
  bool is_unsaved = true;   ///< The database does not hold `result` as it is now.
  bool is_new = false;      ///< Timed in this run.
  bool is_leader = false;   ///< The winner of its family.

  [[nodiscard]] bool is_ok() const { return result.status == Status::ok; }
  [[nodiscard]] bool has_failed() const { return !is_pending && !is_ok(); }
  /// For an entry that has been timed.
  [[nodiscard]] Timing timing() const { return result.timing.value_or(Timing{}); }
  void fail(Status status, std::string reason);
};

using Field = std::vector<Entry*>;

/// The entry for a config, completed: pending if it is feasible. The family supports the shape.
[[nodiscard]] Entry make_entry(const Shape& shape, const Conditions& conditions,
                               std::shared_ptr<const Family> family, const Config& config);

/// Those of the families that support the shape.
[[nodiscard]] Families supporting(const Families& families, const Task& task);

/// The row for a shape that no family supports, or that cannot be verified or held in memory.
/// Nothing if the shape can be run.
[[nodiscard]] std::optional<Result> refusal_of(const Shape& shape, const Conditions& conditions,
                                               const Families& families);

/// The row for a shape that has no entries: no family supports it, or the space has no point for
/// it.
[[nodiscard]] Result empty_search_row(const Shape& shape, const Conditions& conditions,
                                      const Families& families);

/// Has the pool compile the entry, unless it has been asked to before. Nothing for a prebuilt one.
std::optional<std::shared_future<Reply>> start_compiling(const Entry& entry,
                                                         const Conditions& conditions,
                                                         CompilePool& pool);

/// Waits for the entry's binary, which is empty for a prebuilt kernel, and notes its resources. If
/// it does not compile, fails the entry and returns nothing.
std::optional<std::string> compiled_image(Entry& entry, const Conditions& conditions,
                                          CompilePool& pool);

}  // namespace fmha
