#include "bench/once.hpp"

#include "bench/dump.hpp"
#include "device/backends.hpp"
#include "device/failure.hpp"
#include "input/safetensors.hpp"
#include "measure/once.hpp"
#include "trial/requests.hpp"

namespace fmha {
namespace {

/// A Python kernel needs a process of its own.
std::vector<std::string> outputs_of(Device& device, const Candidate& candidate,
                                    const Conditions& conditions, const ReferenceData& reference) {
  const Task task{reference.problem(), device.info()};
  if (candidate.family->is_python()) {
    const request::Once once{mount_request(task.problem, conditions), load_request(candidate, "")};
    Reply reply = WorkerClient("worker", true).ask(once, Seconds(1e6), reference.descriptor());
    if (reply.status != Status::ok) throw KernelFailure(reply.status, reply.reason);
    return std::move(reply.outputs);
  }
  const std::optional<Program> program = candidate.family->program(task, candidate.result.config);
  const std::unique_ptr<Kernel> kernel = candidate.family->load(
      task, candidate.result.config, program ? compile_for(task.device.kind, *program).image : "");
  return launch_once(device, *kernel, task.problem, reference.cases().front());
}

void run_candidate(Device& device, Candidate& candidate, Conditions conditions,
                   const Bench& bench) {
  const Problem& problem = candidate.result.shape.problem;
  conditions.inputs.ranges.clear();
  const ReferenceData reference = ReferenceData::compute(problem, conditions.inputs);
  const std::unique_ptr<Device> host = open_device(DeviceKind::cpu, 0);
  std::vector<std::string> outputs;
  std::vector<TensorView> views;
  std::vector<std::byte*> data;
  try {
    outputs = outputs_of(device, candidate, conditions, reference);
    for (std::string& output : outputs) {
      views.push_back({data.emplace_back(reinterpret_cast<std::byte*>(output.data()))});
    }
    candidate.result.max_error = Checker(*host, problem, reference.cases().front()).check(views);
  } catch (const KernelFailure& failure) {
    return candidate.fail(failure.status, failure.what());
  } catch (const CompileError& error) {
    return candidate.fail(Status::compile_error, error.what());
  } catch (const WrongResult& error) {
    return candidate.fail(Status::wrong_result, error.what());
  } catch (const std::runtime_error& error) {
    return candidate.fail(Status::crashed, error.what());
  }
  candidate.result.status = Status::ok;
  candidate.result.reason.clear();
  candidate.result.coverage = is_fully_checked(problem) ? Coverage::full : Coverage::sampled;
  if (bench.output) write_output_tensors(*bench.output, tensors_of(problem), data);
}

}  // namespace

std::vector<Result> run_once(std::span<const Shape> shapes, const Conditions& conditions,
                             const Bench& bench, const Store* store, Progress& progress) {
  const std::unique_ptr<Device> device =
      open_device(conditions.device.kind, conditions.device.index);
  std::vector<Result> results;
  for (const Shape& shape : shapes) {
    Candidate candidate =
        choose_candidate(shape, conditions, bench.families, bench.config, store).candidate;
    if (candidate.is_pending && bench.dump)
      progress.say(dump_kernel(*bench.dump, candidate, conditions));
    try {
      if (candidate.is_pending) run_candidate(*device, candidate, conditions, bench);
    } catch (const NoMemory& error) {
      candidate.result = too_large_row(shape, conditions, error.what());
    }
    results.push_back(candidate.result);
  }
  return results;
}

}  // namespace fmha
