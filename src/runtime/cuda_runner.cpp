// Runs a kernel inside an application, whose context, streams and captures it must leave as they
// are.

#include <map>
#include <tuple>

#include "device/cuda/driver.hpp"
#include "device/cuda/nvrtc.hpp"
#include "runtime/runner.hpp"

namespace fmha {
namespace {

using cuda::check;
using cuda::driver;
using cuda::Error;
using cuda::Handle;
using cuda::Owned;

/// The driver's calls that only a guest in another's process needs.
struct GuestDriver {
  const SharedLibrary& library = driver().library;

  Error (*context_push)(Handle) = library["cuCtxPushCurrent_v2"];
  Error (*context_pop)(Handle*) = library["cuCtxPopCurrent_v2"];
  Error (*stream_id)(Handle, std::uint64_t*) = library["cuStreamGetId"];
  Error (*capture_info)(Handle, int* status, std::uint64_t* id, Handle*, const Handle**,
                        std::size_t*) = library["cuStreamGetCaptureInfo_v2"];
  Error (*swap_capture_mode)(int*) = library["cuThreadExchangeStreamCaptureMode"];
};

const GuestDriver& guest() {
  static const GuestDriver loaded;
  return loaded;
}

/// While it lives, this thread works in `context`, and may allocate and load modules without
/// breaking a capture that is under way.
class Visit {
 public:
  explicit Visit(Handle context) : entered_(guest().context_push(context) == 0) {
    guest().swap_capture_mode(&capture_mode_);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    guest().swap_capture_mode(&capture_mode_);
    Handle left = nullptr;
    if (entered_) guest().context_pop(&left);
  }

 private:
  static constexpr int relaxed = 2;

  bool entered_;  ///< If not, the driver is broken or shut down, and the next call says so.
  int capture_mode_ = relaxed;
};

std::shared_ptr<void> primary_context(int index) {
  Handle context = nullptr;
  check(driver().context_retain(&context, index), "creating a context on the GPU");
  return {context, [index](Handle) { driver().context_release(index); }};
}

/// Launches that cannot overlap in time: those on one stream, outside a capture or within one. A
/// graph can be launched on any stream, so it shares a lane with nothing outside itself.
struct Lane {
  bool is_captured;
  std::uint64_t id;  ///< Of the capture, else of the stream. Unlike handles, ids are never reused.
  Handle captured_stream;

  bool operator<(const Lane& other) const {
    return std::tie(is_captured, id, captured_stream) <
           std::tie(other.is_captured, other.id, other.captured_stream);
  }
};

Lane lane_of(Handle stream) {
  int status = 0;
  std::uint64_t id = 0;
  check(guest().capture_info(stream, &status, &id, nullptr, nullptr, nullptr),
        "asking about the stream");
  if (status != 0) return {true, id, stream};
  check(guest().stream_id(stream, &id), "asking about the stream");
  return {false, id, nullptr};
}

/// Zeroed on a stream of its own, so that no graph has to zero it at every launch.
Owned zeroed_memory(std::int64_t bytes) {
  constexpr unsigned non_blocking = 1;
  Handle handle = nullptr;
  check(driver().allocate(&handle, bytes), "allocating a workspace on the GPU");
  Owned memory(handle, driver().free);
  check(driver().stream_create(&handle, non_blocking), "creating a stream");
  const Owned stream(handle, driver().stream_destroy);
  check(driver().fill(memory.get(), 0, bytes, stream.get()), "clearing a workspace");
  check(driver().stream_wait(stream.get()), "clearing a workspace");
  return memory;
}

/// A workspace for each lane.
class Workspaces {
 public:
  explicit Workspaces(std::int64_t bytes) : bytes_(bytes) {
    // Enough for the usual life of a plan: the default stream, a side stream, and a graph.
    constexpr int ready_lanes = 3;
    for (int lane = 0; bytes > 0 && lane < ready_lanes; ++lane) {
      spare_.push_back(zeroed_memory(bytes));
    }
  }

  [[nodiscard]] void* for_stream(Handle stream) {
    if (bytes_ == 0) return nullptr;
    const Lane lane = lane_of(stream);
    auto found = taken_.find(lane);
    if (found == taken_.end()) {
      if (spare_.empty()) spare_.push_back(zeroed_memory(bytes_));
      found = taken_.emplace(lane, std::move(spare_.back())).first;
      spare_.pop_back();
    }
    return found->second.get();
  }

 private:
  std::int64_t bytes_;
  std::vector<Owned> spare_;
  std::map<Lane, Owned> taken_;
};

class CudaRunner final : public Runner {
 public:
  CudaRunner(const Task& task, const Choice& choice)
      : context_(primary_context(task.device.index)) {
    const std::optional<Program> program = choice.family->program(task, choice.config);
    const std::string image = program ? cuda::compile_cached(*program).image : "";
    const Visit visit(context_.get());
    std::unique_ptr<Kernel> kernel = choice.family->load(task, choice.config, image);
    workspaces_ = std::make_unique<Workspaces>(kernel->workspace_bytes());
    kernel_ = std::move(kernel);
  }

  ~CudaRunner() override {
    const Visit visit(context_.get());
    workspaces_.reset();
    kernel_.reset();
  }

  void run(Arguments arguments) override {
    const Visit visit(context_.get());
    arguments.workspace = workspaces_->for_stream(arguments.stream);
    kernel_->launch(arguments);
  }

 private:
  std::shared_ptr<void> context_;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<Workspaces> workspaces_;
};

}  // namespace

std::unique_ptr<Runner> load_cuda_runner(const Task& task, const Choice& choice) {
  return std::make_unique<CudaRunner>(task, choice);
}

}  // namespace fmha
