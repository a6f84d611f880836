#pragma once

#include <map>

#include "measure/measurer.hpp"
#include "worker/protocol.hpp"
#include "worker/reference_data.hpp"

namespace fmha {

/// A problem on a worker's device, with the kernels loaded for it.
class Mounted {
 public:
  using Loader = std::function<std::unique_ptr<Kernel>()>;

  /// The device outlives this. `on_run` is called whenever a kernel has run.
  Mounted(Device& device, const request::Mount& wanted, Descriptor memory,
          std::function<void()> on_run);

  void add(const request::Load& wanted, Loader load);
  /// Takes the steps that are on a kernel. Throws what Measurer does.
  [[nodiscard]] Reply run(const request::Run& wanted);
  void forget_witness();

 private:
  /// The problem in one layout.
  struct Setup {
    Setup(Mounted& mounted, ReferenceData data);

    ReferenceData reference;
    Measurer measurer;
  };

  struct Entry {
    LoadedKernel loaded;
    Loader load;
    Measurer* measurer;
    bool is_peer;
  };

  [[nodiscard]] static Reply take(request::Step step, Entry& entry);

  Device& device_;
  request::Mount wanted_;
  std::function<void()> on_run_;
  Setup own_;
  std::optional<Setup> other_;  ///< For the peers that want it.
  std::map<int, Entry> kernels_;
};

}  // namespace fmha
