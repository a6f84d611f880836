#include "bench/once.hpp"

#include "bench/dump.hpp"
#include "device/backends.hpp"
#include "input/safetensors.hpp"
#include "measure/guarded.hpp"

namespace fmha {
namespace {

/// Returns each output, in host memory.
std::vector<Buffer> launch_once(Device& device, Device& host, const Candidate& candidate,
                                const Case& inputs) {
  const Task task{candidate.result.shape.problem, device.info()};
  const std::optional<Program> program = candidate.family->program(task, candidate.result.config);
  const std::unique_ptr<Kernel> kernel = candidate.family->load(
      task, candidate.result.config, program ? compile_for(task.device.kind, *program).image : "");

  const std::vector<TensorSpec> specs = tensors_of(task.problem);
  std::vector<Buffer> buffers;
  std::vector<TensorView> views;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    void* const data = buffers.emplace_back(device.allocate(specs[i].bytes())).get();
    views.push_back({data, specs[i].strides});
    if (specs[i].role == Role::input) device.copy(data, inputs.tensors[i], specs[i].bytes());
    if (specs[i].role == Role::output) device.fill(data, poison_byte, specs[i].bytes());
  }
  const Buffer workspace = device.allocate(kernel->workspace_bytes());
  device.fill(workspace.get(), 0, kernel->workspace_bytes());
  kernel->launch({views, workspace.get(), device.stream()});
  device.synchronize();

  std::vector<Buffer> outputs(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role != Role::output) continue;
    outputs[i] = host.allocate(specs[i].bytes());
    device.copy(outputs[i].get(), views[i].data, specs[i].bytes());
  }
  return outputs;
}

void run_candidate(Device& device, Candidate& candidate, const Conditions& conditions,
                   const Bench& bench) {
  const Problem& problem = candidate.result.shape.problem;
  const ReferenceData reference =
      ReferenceData::compute(problem, {conditions.inputs.file, conditions.inputs.seed, {}});
  const Case& inputs = reference.cases().front();
  const std::unique_ptr<Device> host = open_device(DeviceKind::cpu, 0);
  std::vector<Buffer> outputs;
  std::vector<TensorView> views;
  std::vector<std::byte*> data;
  try {
    outputs = launch_once(device, *host, candidate, inputs);
    for (const Buffer& output : outputs) views.push_back({data.emplace_back(output.get())});
    candidate.result.max_error = Checker(*host, problem, inputs).check(views);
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
