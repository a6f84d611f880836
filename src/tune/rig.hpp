#pragma once

#include <map>

#include "tune/entry.hpp"
#include "tune/fixture.hpp"
#include "tune/progress.hpp"
#include "tune/remote.hpp"

namespace fmha {

/// Runs entries on a device, in a worker. Whatever goes wrong there becomes the status and reason
/// of the entry at fault, and the next entry gets a new worker if need be. Throws OutOfTime.
class Rig {
 public:
  /// The arguments outlive this.
  Rig(const Conditions& conditions, CompilePool& pool, Progress& progress)
      : conditions_(conditions), pool_(pool), progress_(progress) {}

  /// Takes up a problem, or with null puts the last one down. Entries for it must stay where they
  /// are until then.
  void mount(std::shared_ptr<const Fixture> fixture);

  /// Compiles, loads and checks an entry, and returns whether it is ok.
  bool verify(Entry& entry);

  // These verify an entry first if this worker has not, and give nothing if it fails.

  std::optional<double> sample_us(Entry& entry);
  bool warm_up(Entry& entry);
  std::optional<std::vector<std::string>> outputs(Entry& entry);
  std::optional<CallCost> call_cost(Entry& entry);

  /// Gives each entry that has samples its times, with the conditions as they are now.
  void record(const Field& field, const Samples& samples);

  [[nodiscard]] Progress& progress() const { return progress_; }

 private:
  bool load(Entry& entry, const std::string& image);
  std::optional<Reply> run(Entry& entry, request::Step step);
  /// The reply if it is ok. Otherwise fails the entry.
  std::optional<Reply> ask_for(Entry& entry, const Request& request);
  Reply ask(const Request& request);
  [[nodiscard]] Seconds timeout_for(const Request& request) const;
  void blame(Entry& entry, const Reply& reply);
  void forget_worker_state();

  const Conditions& conditions_;
  CompilePool& pool_;
  Progress& progress_;
  Remote worker_{"worker"};
  std::shared_ptr<const Fixture> fixture_;
  std::optional<Peak> peak_;
  bool has_warned_ = false;

  // What the present worker holds.
  bool is_mounted_ = false;
  std::map<Entry*, int> kernels_;
  /// Where the reference leaves rows out, the entry whose output the others are compared with.
  Entry* witness_ = nullptr;
};

}  // namespace fmha
