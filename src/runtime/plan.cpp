#include "runtime/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "device/backends.hpp"
#include "device/cpu/cpu_device.hpp"
#include "kernels/families.hpp"
#include "ops/attention/tensors.hpp"
#include "runtime/overlap.hpp"
#include "runtime/record.hpp"
#include "select/results_file.hpp"
#include "store/default_database.hpp"

namespace fmha {
namespace {

class CpuRunner final : public Runner {
 public:
  CpuRunner(Device& cpu, const Task& task, const Choice& choice)
      : kernel_(choice.family->load(task, choice.config, {})),
        workspace_(cpu.allocate(kernel_->workspace_bytes())) {
    cpu.fill(workspace_.get(), 0, kernel_->workspace_bytes());
  }

  void run(Arguments arguments) override {
    if (arguments.stream != nullptr)
      throw InputError("a plan for the CPU takes no stream; pass NULL");
    arguments.workspace = workspace_.get();
    kernel_->launch(arguments);
  }

  bool read(std::span<std::int32_t> to, const void* from, void* /*stream*/) override {
    std::copy_n(static_cast<const std::int32_t*>(from), to.size(), to.begin());
    return true;
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  Buffer workspace_;
};

/// The families that the caller allows and that support the task: one at least.
Families usable_families(const Task& task, const std::optional<std::string>& wanted) {
  Families usable;
  std::string known;
  std::string reasons;
  for (const auto& family : shipped_families()) {
    if (family->is_baseline() || !family->runs_on(task.device.kind)) continue;
    if (!family->computes(task.problem.op)) continue;
    known += (known.empty() ? "" : ", ") + family->name();
    if (wanted && *wanted != family->name()) continue;
    if (const auto reason = family->unsupported(task)) {
      reasons += fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", family->name(), *reason);
    } else {
      usable.push_back(family);
    }
  }
  if (!usable.empty()) return usable;
  if (!reasons.empty()) throw Unsupported(reasons);
  throw InputError(fmt::format("kernel '{}' is not known for {}; choose from {}",
                               wanted.value_or(""), name_of(task.device.kind), known));
}

void warn_once(const std::string& text) {
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::scoped_lock lock(mutex);
  if (said.insert(text).second) fmt::print(stderr, "libfmha: {}\n", text);
}

std::unique_ptr<Store> open_database(const std::optional<std::string>& named,
                                     const DeviceId& device) try {
  const std::string file = named.value_or(default_database());
  if (file.empty() || (!named && !std::filesystem::exists(file))) return nullptr;
  auto store = std::make_unique<Store>(open_results(file));
  if (std::ranges::count(store->devices(), device) == 0) {
    warn_once(
        fmt::format("{} has no winner for {}; run fmha-tune on it", file, describe_device(device)));
  }
  return store;
} catch (const InputError& error) {
  throw StoreError(error.what());
}

/// Whether each dimension steps over the whole of those with smaller strides.
bool rows_are_apart(const Extents& sizes, const Extents& strides) {
  std::array<std::size_t, 3> order{0, 1, 2};
  std::ranges::sort(order, {}, [&](std::size_t dimension) { return strides[dimension]; });
  std::int64_t extent = sizes[3];
  for (const std::size_t dimension : order) {
    if (sizes[dimension] > 1 && strides[dimension] < extent) return false;
    extent += (sizes[dimension] - 1) * strides[dimension];
  }
  return true;
}

void check_view(const TensorSpec& spec, const Extents& sizes, DeviceKind device, TensorView& view) {
  constexpr std::array dimensions{"batch", "head", "position"};
  constexpr std::int64_t largest_extent = std::int64_t{1} << 38;  // What TMA can step over.
  const std::int64_t element = element_bytes(spec.dtype);
  const bool is_loaded_in_vectors = device != DeviceKind::cpu && element < 4;
  const std::int64_t alignment = is_loaded_in_vectors ? 16 : element;

  if (view.data == nullptr) throw InputError(fmt::format("{} is NULL", spec.name));
  if (reinterpret_cast<std::uintptr_t>(view.data) % alignment != 0) {
    throw InputError(
        fmt::format("{}: the address must be a multiple of {} bytes", spec.name, alignment));
  }
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    std::int64_t& stride = view.strides[i];
    if (sizes[i] == 1) {
      stride = spec.strides[i];
    } else if (stride < 0 || stride > largest_extent / sizes[i]) {
      throw InputError(fmt::format("{}: the {} stride ({}) must be from 0 to {}", spec.name,
                                   dimensions[i], stride, largest_extent / sizes[i]));
    } else if (stride * element % alignment != 0) {
      throw InputError(fmt::format("{}: the {} stride ({}) must be a multiple of {} elements",
                                   spec.name, dimensions[i], stride, alignment / element));
    }
  }
  if (spec.role == Role::output && !rows_are_apart(sizes, view.strides)) {
    throw InputError(fmt::format("{}: the strides ({}, {}, {}) make rows overlap", spec.name,
                                 view.strides[0], view.strides[1], view.strides[2]));
  }
}

void check_size(const char* name, std::int64_t size, bool is_needed, const char* feature) {
  if (is_needed && (size < 1 || size > INT32_MAX)) {
    throw InputError(fmt::format("{} ({}) must be from 1 to {}", name, size, INT32_MAX));
  }
  if (!is_needed && size != 0) {
    throw InputError(fmt::format("{} is given, but the plan's problem has no {}", name, feature));
  }
}

}  // namespace

Plan::Plan(const Problem& problem, const PlanOptions& options)
    : problem_(canonical(problem)),
      specs_(tensors_of(problem_)),
      device_(options.device),
      record_(open_record()) {
  if (options.device_index < 0) {
    throw InputError(fmt::format("device_index ({}) is negative", options.device_index));
  }
  const std::unique_ptr<Device> cpu = device_ == DeviceKind::cpu ? open_cpu_device() : nullptr;
  const DeviceInfo info = cpu ? cpu->info() : describe_gpu(device_, options.device_index);
  const Task task{problem_, info};
  const Families families = usable_families(task, options.family);
  const Choice choice = choose_config(
      task, families, open_database(options.database, info.id).get(), options.cache, options.load);
  description_ =
      fmt::format("{} {}: {}", choice.family->name(), config_text(choice.config), choice.source);
  const auto load_on_gpu = device_ == DeviceKind::hip ? load_hip_runner : load_cuda_runner;
  runner_ = cpu ? std::make_unique<CpuRunner>(*cpu, task, choice) : load_on_gpu(task, choice);
}

void Plan::run(std::span<TensorView> tensors, const CallSizes& call, void* stream) {
  const SideTensors side = side_tensors_of(problem_);
  check_size("pages", call.pages, side.page_table.has_value(), "page_size");
  check_size("tokens_q", call.tokens_q, side.cu_seqlens_q.has_value(), "packed queries");
  check_size("tokens_k", call.tokens_k, side.cu_seqlens_k.has_value(), "packed keys");
  if (side.lse && side.cu_seqlens_q) tensors[*side.lse].strides[1] = call.tokens_q;
  const auto region = [&](std::size_t i) {
    Extents sizes = specs_[i].sizes;
    const bool of_keys = i == tensor_k || i == tensor_v;
    if (of_keys && call.pages != 0) sizes[0] = call.pages;
    if (of_keys && call.tokens_k != 0) sizes[2] = call.tokens_k;
    if ((i == tensor_q || i == tensor_o || i == side.lse) && call.tokens_q != 0)
      sizes[2] = call.tokens_q;
    return Region{tensors[i].data, sizes, tensors[i].strides, element_bytes(specs_[i].dtype)};
  };
  for (std::size_t i = 0; i < specs_.size(); ++i)
    check_view(specs_[i], region(i).sizes, device_, tensors[i]);
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    for (std::size_t other = 0; specs_[i].role == Role::output && other < specs_.size(); ++other) {
      if (other == i || !overlap(region(i), region(other))) continue;
      throw InputError(fmt::format("{} overlaps {}; give it memory of its own", specs_[i].name,
                                   specs_[other].name));
    }
  }
  const std::scoped_lock lock(mutex_);
  const Arguments arguments{.tensors = tensors, .stream = stream, .sizes = call};
  if (record_) record_call(*record_, problem_, arguments, *runner_);
  runner_->run(arguments);
}

}  // namespace fmha
