#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/device_info.hpp"
#include "device/program.hpp"
#include "problem/config.hpp"
#include "problem/op.hpp"
#include "problem/supports.hpp"

namespace fmha {

/// A tensor in the device's memory. Its sizes are the problem's.
struct TensorView {
  void* data = nullptr;
  Extents strides{};
};

/// What an application chooses for each call. 0: as tensors_of() says.
struct CallSizes {
  std::int64_t pages = 0;     ///< Of a paged K and V.
  std::int64_t tokens_q = 0;  ///< Of a packed Q and O.
  std::int64_t tokens_k = 0;  ///< Of a packed K and V.

  [[nodiscard]] CallSizes or_else(const CallSizes& usual) const {
    return {pages != 0 ? pages : usual.pages, tokens_q != 0 ? tokens_q : usual.tokens_q,
            tokens_k != 0 ? tokens_k : usual.tokens_k};
  }
};

struct Arguments {
  std::span<const TensorView> tensors;  ///< In the order of tensors_of().
  void* workspace = nullptr;  ///< Zeroed before a kernel's first launch, then left to the kernel.
  void* stream = nullptr;     ///< The device's native stream; null on a CPU.
  CallSizes sizes{};

  /// The address of a tensor that a problem may lack; null if it does.
  template <typename Element>
  [[nodiscard]] Element* side_tensor(std::optional<std::size_t> index) const {
    return index ? static_cast<Element*>(tensors[*index].data) : nullptr;
  }
};

struct CacheCounts {
  std::int64_t hits = 0;
  std::int64_t misses = 0;
};

class Batch;

/// One config of a family, loaded for one problem.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// On a GPU, queues the work on the stream, and neither allocates nor waits.
  virtual void launch(const Arguments& arguments) = 0;
  /// A kernel may leave its outputs in memory of its own. This copies them into place, untimed,
  /// after a run of `batch` or, with null, after direct launches.
  virtual void deliver(const Batch* /*batch*/) {}
  [[nodiscard]] virtual std::int64_t workspace_bytes() const { return 0; }
  [[nodiscard]] virtual CacheCounts tensor_map_counts() const { return {}; }
};

/// A problem on a device: what a family plans for.
struct Task {
  const Problem& problem;
  const DeviceInfo& device;
};

/// Starts the name of every family that a user brings.
constexpr std::string_view user_prefix = "user/";

/// Where a user's family comes from: all that another process needs to load its kernels.
struct UserFile {
  enum class Kind { manifest, library, python };

  Kind kind = Kind::manifest;
  std::string path;
  std::string version;  ///< A manifest's text; a library's size and time; a module's digests.
};

/// A kernel with tunable parameters. Built-in kernels, users' kernels and vendor baselines all come
/// through this interface, so that all are checked and timed by the same code. Only load() touches
/// the device.
class Family {
 public:
  explicit Family(Supports supports) : supports_(std::move(supports)) {}
  virtual ~Family() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// Nothing for a family that takes any.
  [[nodiscard]] virtual std::optional<DeviceKind> device_kind() const = 0;
  [[nodiscard]] bool runs_on(DeviceKind kind) const { return device_kind().value_or(kind) == kind; }
  /// Whether this is a peer or a separate form, which is only ever measured for comparison.
  [[nodiscard]] virtual bool is_baseline() const { return false; }
  /// Whether fmha-bench races this baseline on every shape it supports, without --baseline.
  [[nodiscard]] virtual bool runs_unasked() const { return false; }
  /// Whether the family is for the op at all. If not, its reason for refusing a shape is left out.
  [[nodiscard]] bool computes(OpKind op) const {
    return supports_.allows(*find_key("op"), std::string(name_of(op)));
  }
  /// Whether the family runs the task well whatever its sequences' lengths. It is then chosen over
  /// one that won on other lengths.
  [[nodiscard]] virtual bool suits_any_lengths(const Task& /*task*/) const { return false; }
  [[nodiscard]] virtual InputRange input_range() const { return InputRange::wide; }
  /// Changes whenever the code that runs does, which makes stored results stale.
  [[nodiscard]] virtual std::string source_hash() const = 0;
  /// The name and version of what compiles the kernel.
  [[nodiscard]] virtual std::string compiler() const = 0;
  [[nodiscard]] virtual std::vector<std::string> parameters() const = 0;
  /// What to search where the search space has nothing for this family.
  [[nodiscard]] virtual std::vector<Config> own_points() const { return {}; }
  [[nodiscard]] virtual std::optional<UserFile> user_file() const { return std::nullopt; }
  [[nodiscard]] bool is_python() const {
    return user_file().value_or(UserFile{}).kind == UserFile::Kind::python;
  }
  /// Whether a config's first call compiles it, and so is worth making beforehand, beside others.
  [[nodiscard]] virtual bool compiles_when_called() const { return false; }
  /// The problem that a config is given. A peer's parameter `bshd` chooses its tensors' layout.
  [[nodiscard]] Problem laid_out_for(Problem problem, const Config& config) const;

  /// Why no config can run the task, naming the shape key at fault; nothing if some can.
  [[nodiscard]] std::optional<std::string> unsupported(
      const Task& task, std::span<const Key> keys = shape_keys()) const;

  // The rest take supported tasks only.

  /// `given`, with a value that suits it for each parameter it lacks. An empty config gives the
  /// family's default, which is feasible. `given` may hold any values, however absurd.
  [[nodiscard]] virtual Config complete(const Task& task, Config given) const = 0;
  /// Why a complete config cannot run, with the numbers; nothing if it can.
  [[nodiscard]] virtual std::optional<std::string> infeasible(const Task& task,
                                                              const Config& config) const = 0;
  /// What the task should keep of the config that won on another problem; nothing if that win says
  /// too little about this task.
  [[nodiscard]] virtual std::optional<Config> carry_over(const Task& /*task*/,
                                                         const Problem& /*tuned*/,
                                                         const Config& config) const {
    return config;
  }
  /// What to compile for a feasible config; nothing if the kernel is built already.
  [[nodiscard]] virtual std::optional<Program> program(const Task& /*task*/,
                                                       const Config& /*config*/) const {
    return std::nullopt;
  }
  /// The shared memory that a launch asks for, which the compiler cannot report.
  [[nodiscard]] virtual std::int64_t dynamic_shared_bytes(const Task& /*task*/,
                                                          const Config& /*config*/) const {
    return 0;
  }
  /// Loads a feasible config on the current device. `image` is its program(), compiled.
  [[nodiscard]] virtual std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                                     std::string_view image) const = 0;

 protected:
  /// unsupported(), for a task whose keys and values are all listed: its sizes, or its device.
  [[nodiscard]] virtual std::optional<std::string> beyond_limits(const Task& task) const = 0;
  /// The words for a value that is not listed.
  [[nodiscard]] virtual std::string refusal_of(const Key& key, const Value& value) const;

 private:
  Supports supports_;
};

using Families = std::vector<std::shared_ptr<const Family>>;

}  // namespace fmha
