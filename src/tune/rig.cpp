#include "tune/rig.hpp"

#include <fmt/core.h>

#include "measure/statistics.hpp"
#include "problem/keys.hpp"
#include "tune/wording.hpp"

namespace fmha {

using request::Step;

void Rig::mount(std::shared_ptr<const Fixture> fixture) {
  if (is_mounted_) {
    std::ignore = worker_.ask(request::Run{Step::unmount}, timeout_for(request::Mount{}));
  }
  forget_worker_state();
  fixture_ = std::move(fixture);
}

void Rig::forget_worker_state() {
  is_mounted_ = false;
  kernels_.clear();
  witness_ = nullptr;
}

Seconds Rig::timeout_for(const Request& request) const {
  // Far slower than any kernel that works: 1 GFLOPS a unit, and 50 MB/s.
  const Problem& problem = fixture_->problem();
  const Seconds generous(30 + 1e-9 * flops_of(problem) / conditions_.device.id.units +
                         2e-8 * bytes_of(problem));
  if (std::holds_alternative<request::Mount>(request)) return 4 * generous;
  const auto* run = std::get_if<request::Run>(&request);
  if (run != nullptr && run->step == Step::peak) return generous;
  const bool makes_many_calls = run != nullptr && run->step == Step::call_cost;
  return conditions_.timeout.value_or(generous) * (makes_many_calls ? 50 : 1);
}

Reply Rig::ask(const Request& request) {
  Seconds timeout = timeout_for(request);
  const auto is_late = [&] {
    return conditions_.deadline && Clock::now() >= *conditions_.deadline;
  };
  if (is_late()) throw OutOfTime();
  if (conditions_.deadline) timeout = std::min(timeout, -since(*conditions_.deadline));
  const bool needs_memory = std::holds_alternative<request::Mount>(request);
  Reply reply = worker_.ask(request, timeout, needs_memory ? fixture_->descriptor() : -1);
  if (!worker_.is_running()) forget_worker_state();
  if (reply.status == Status::timeout && is_late()) throw OutOfTime();
  return reply;
}

void Rig::blame(Entry& entry, const Reply& reply) {
  entry.fail(reply.status,
             fmt::format("{}; reproduce with: {}", reply.reason, command_for(entry, conditions_)));
  progress_.say(describe_outcome(entry.result));
}

std::optional<Reply> Rig::ask_for(Entry& entry, const Request& request) {
  Reply reply = ask(request);
  if (reply.blames_witness && witness_ != nullptr && witness_ != &entry) {
    // Those who agreed with the witness are in doubt again.
    for (const auto& [other, kernel] : kernels_) {
      other->result.coverage = std::min(other->result.coverage, Coverage::sampled);
    }
    blame(*std::exchange(witness_, nullptr), reply);
    reply = ask(request);
  }
  if (reply.blames_witness) witness_ = nullptr;
  if (reply.status == Status::ok) return reply;
  blame(entry, reply);
  return std::nullopt;
}

bool Rig::load(Entry& entry, const std::string& image) {
  if (!is_mounted_) {
    const request::Mount mount{conditions_.device.kind,
                               conditions_.device.index,
                               problem_key(fixture_->problem()),
                               Fixture::case_names(conditions_.inputs.has_value()),
                               conditions_.cache,
                               conditions_.load};
    if (!ask_for(entry, mount)) return false;
    is_mounted_ = true;
  }
  if (!peak_) {
    const std::optional<Reply> reply = ask_for(entry, request::Run{Step::peak});
    if (!reply) return false;
    peak_ = conditions_.with_given_peak(reply->peak);
  }
  const auto [kernel, is_new] = kernels_.emplace(&entry, kernels_.size());
  return !is_new ||
         ask_for(entry, request::Load{kernel->second, entry.result.kernel, entry.result.config,
                                      image, entry.family->user_file().value_or(UserFile{})});
}

bool Rig::verify(Entry& entry) {
  const std::optional<std::string> image =
      progress_.during(Phase::compiler, [&] { return compiled_image(entry, conditions_, pool_); });
  if (!image) {
    progress_.say(describe_outcome(entry.result));
    return false;
  }
  if (!progress_.during(Phase::verifying, [&] { return load(entry, *image); })) return false;
  const std::optional<Reply> reply =
      progress_.during(Phase::verifying, [&] { return run(entry, Step::verify); });
  if (!reply) return false;

  Coverage coverage = Coverage::full;
  if (!is_fully_checked(fixture_->problem())) {
    if (witness_ == nullptr || witness_->has_failed()) {
      if (!run(entry, Step::adopt_witness)) return false;
      witness_ = &entry;
    }
    coverage = witness_ == &entry ? Coverage::sampled : Coverage::cross_checked;
    if (witness_ != &entry && witness_->result.coverage < coverage) {
      witness_->result.coverage = coverage;
      witness_->is_unsaved = true;
    }
  }
  entry.result.coverage = std::max(entry.result.coverage, coverage);
  entry.result.max_error = reply->max_error;
  return true;
}

std::optional<Reply> Rig::run(Entry& entry, Step step) {
  if (entry.has_failed() || (!kernels_.contains(&entry) && !verify(entry))) return std::nullopt;
  return ask_for(entry, request::Run{step, kernels_.at(&entry)});
}

std::optional<double> Rig::sample_us(Entry& entry) {
  const std::optional<Reply> reply = run(entry, Step::sample);
  return reply ? std::optional(reply->time_us) : std::nullopt;
}

bool Rig::warm_up(Entry& entry) { return run(entry, Step::warm_up).has_value(); }

std::optional<std::vector<std::string>> Rig::outputs(Entry& entry) {
  std::optional<Reply> reply = run(entry, Step::outputs);
  return reply ? std::optional(std::move(reply->outputs)) : std::nullopt;
}

std::optional<CallCost> Rig::call_cost(Entry& entry) {
  const std::optional<Reply> reply = run(entry, Step::call_cost);
  return reply ? std::optional(reply->call_cost) : std::nullopt;
}

void Rig::record(const Field& field, const Samples& samples) {
  const Reply state = is_mounted_ ? ask(request::Run{Step::inspect}) : Reply{};
  if (state.other_processes > 0 && !std::exchange(has_warned_, true)) {
    progress_.say(fmt::format("warning: {} other process(es) on {}; times may be too long",
                              state.other_processes, conditions_.device.id.name));
  }
  const std::string now = utc_now();
  for (std::size_t i = 0; i < field.size(); ++i) {
    Entry& entry = *field[i];
    if (samples[i].empty() || entry.has_failed()) continue;
    entry.result.status = Status::ok;
    entry.result.reason.clear();
    entry.result.timing = summarize(samples[i]);
    entry.result.peak = peak_;
    entry.result.clock_mhz = state.clock_mhz > 0 ? std::optional(state.clock_mhz) : std::nullopt;
    entry.result.throttle = state.throttle;
    entry.result.measured_at = now;
    entry.is_pending = false;
    entry.is_unsaved = entry.is_new = true;
  }
}

}  // namespace fmha
