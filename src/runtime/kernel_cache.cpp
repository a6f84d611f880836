#include "runtime/kernel_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <set>

#include "device/backends.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cuda/nvrtc.hpp"
#include "kernels/families.hpp"
#include "kernels/shipped_family.hpp"
#include "problem/sizes.hpp"
#include "select/results_file.hpp"
#include "store/default_database.hpp"

namespace fmha {
namespace {

// A miss is cheap, so a full cache just starts over.
constexpr std::size_t most_kernels = 64;
constexpr std::size_t most_choices = 1024;

DeviceInfo device_of(const PlanOptions& options) {
  if (options.device_index < 0) {
    throw InputError(fmt::format("device_index ({}) is negative", options.device_index));
  }
  return options.device == DeviceKind::cpu ? open_cpu_device()->info()
                                           : describe_gpu(options.device, options.device_index);
}

/// The families for the op and the device that the caller allows: one at least.
Families allowed_families(const Task& task, const std::optional<std::string>& wanted) {
  Families allowed;
  std::string known;
  for (const auto& family : shipped_families()) {
    if (family->is_baseline() || !family->runs_on(task.device.kind)) continue;
    if (!family->computes(task.problem.op)) continue;
    known += (known.empty() ? "" : ", ") + family->name();
    if (!wanted || *wanted == family->name()) allowed.push_back(family);
  }
  if (!allowed.empty()) return allowed;
  if (known.empty()) {
    throw Unsupported(fmt::format("no kernel runs {} on {}", name_of(task.problem.op),
                                  name_of(task.device.kind)));
  }
  throw InputError(fmt::format("kernel '{}' is not known for {}; choose from {}",
                               wanted.value_or(""), name_of(task.device.kind), known));
}

void require_support(const Task& task, const Families& families) {
  std::string reasons;
  for (const auto& family : families) {
    const std::optional<std::string> reason = family->unsupported(task);
    if (!reason) return;
    reasons += fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", family->name(), *reason);
  }
  throw Unsupported(reasons);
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

Dimensions dimensions_of(const Problem& p) { return {p.batch, p.seqlen_q, p.seqlen_k}; }

/// The lengths of a ragged batch come with each call, so its kernel is made for the longest.
Problem resized(const Problem& problem, const Dimensions& to) {
  Problem p = problem;
  std::tie(p.batch, p.seqlen_q, p.seqlen_k) = std::tie(to.batch, to.seqlen_q, to.seqlen_k);
  p.seqlens_q.clear();
  p.seqlens_k.clear();
  p = canonical(p);
  if (!problem.seqlens_q.empty()) p.seqlens_q.assign(p.batch, p.seqlen_q);
  if (!problem.seqlens_k.empty()) p.seqlens_k.assign(p.batch, p.seqlen_k);
  return p;
}

}  // namespace

KernelCache::KernelCache(const Problem& problem, const PlanOptions& options)
    : problem_(problem),
      device_(device_of(options)),
      families_(allowed_families({problem_, device_}, options.family)) {
  const Task task{problem_, device_};
  if (device_.kind == DeviceKind::cuda) cuda::require_usable(device_);
  require_support(task, families_);
  const std::unique_ptr<Store> store = open_database(options.database, device_.id);
  const Dimensions own = dimensions_of(problem_);
  if (options.any_sizes) {
    chooser_.emplace(task, store.get(), options.cache, options.load);
  } else {
    const Choice choice = choose_config(task, families_, store.get(), options.cache, options.load);
    choices_.emplace(own, with_runner(problem_, choice));
  }
  const Choice& choice = chosen_for(to_choose_for(own)).choice;
  description_ =
      fmt::format("{} {}: {}", choice.family->name(), config_text(choice.config), choice.source);
  std::ignore = get(own);
}

LoadedKernel& KernelCache::get(Dimensions dimensions, std::int64_t tokens_q) {
  if (dimensions.batch == 0) dimensions.batch = problem_.batch;
  if (dimensions.seqlen_q == 0) dimensions.seqlen_q = problem_.seqlen_q;
  if (dimensions.seqlen_k == 0) dimensions.seqlen_k = problem_.seqlen_k;
  const std::pair key{dimensions, room_for(tokens_q)};
  if (const auto known = kernels_.find(key); known != kernels_.end()) return known->second;

  const Chosen& chosen = chosen_for(to_choose_for(dimensions));
  LoadedKernel loaded{.problem = chosen.problem, .runner = chosen.runner};
  loaded.problem.seqlen_k = dimensions.seqlen_k;
  std::ranges::fill(loaded.problem.seqlens_k, dimensions.seqlen_k);
  loaded.specs = tensors_of(loaded.problem);
  Problem with_room = loaded.problem;
  if (key.second != 0) {
    with_room.seqlens_q.assign(with_room.batch, 0);
    with_room.seqlens_q.front() = key.second;
  }
  loaded.kernel = chosen.runner->load({with_room, device_}, chosen.choice);
  if (kernels_.size() == most_kernels) kernels_.clear();
  return kernels_.emplace(key, std::move(loaded)).first->second;
}

/// On a GPU, a packed backward pass keeps sums for each token of its tensors. Those may be far
/// fewer than if every sequence were the longest, or more. Other kernels need no room.
std::int64_t KernelCache::room_for(std::int64_t tokens_q) const {
  const bool keeps_sums = problem_.op == OpKind::attention_backward &&
                          problem_.layout == Layout::thd && device_.kind != DeviceKind::cpu;
  return keeps_sums ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(tokens_q)) : 0;
}

/// Decoding has one more key at each step, and no time to choose again. So it chooses four times
/// for each doubling, unless just these dimensions have been tuned.
Dimensions KernelCache::to_choose_for(Dimensions dimensions) const {
  constexpr std::int64_t least_step = 64;
  auto& [batch, queries, keys] = dimensions;
  if (!chooser_ || problem_.layout == Layout::thd || queries > most_decoding_queries ||
      keys <= queries || keys < 1 || keys > INT32_MAX ||
      chooser_->has_winner(batch, queries, keys)) {
    return dimensions;
  }
  const auto step = std::max<std::int64_t>(std::bit_floor<std::uint32_t>(keys) / 4, least_step);
  keys = ceil_div(keys, step) * step;
  return dimensions;
}

const KernelCache::Chosen& KernelCache::chosen_for(const Dimensions& dimensions) {
  if (const auto known = choices_.find(dimensions); known != choices_.end()) return known->second;
  if (!chooser_) {
    throw InputError(
        "batch, seqlen_q or seqlen_k is not the plan's; make the plan with options.any_sizes");
  }
  const Problem problem = resized(problem_, dimensions);
  const Task task{problem, device_};
  require_support(task, families_);
  Choice choice = chooser_->choose(task, families_);
  choice.config =
      dynamic_cast<const ShippedFamily&>(*choice.family).for_fewer_keys(task, choice.config);
  if (choices_.size() == most_choices) choices_.clear();
  return choices_.emplace(dimensions, with_runner(problem, std::move(choice))).first->second;
}

KernelCache::Chosen KernelCache::with_runner(Problem problem, Choice choice) {
  const std::optional<Program> program = choice.family->program({problem, device_}, choice.config);
  std::string name = choice.family->name();
  if (program) {
    name += program->files.front().name;
    for (const std::string& option : program->options) name += option;
  }
  std::unique_ptr<Runner>& runner = runners_[name];
  const auto make_on_gpu = device_.kind == DeviceKind::hip ? make_hip_runner : make_cuda_runner;
  if (!runner) runner = program ? make_on_gpu(device_.index, *program) : make_cpu_runner();
  return {std::move(problem), std::move(choice), runner.get()};
}

}  // namespace fmha
