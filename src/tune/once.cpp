#include "tune/once.hpp"

#include "device/backends.hpp"
#include "input/safetensors.hpp"
#include "measure/guarded.hpp"
#include "tune/dump.hpp"

namespace fmha {
namespace {

/// Returns each output, in host memory.
std::vector<Buffer> launch_once(Device& device, Device& host, const Entry& entry,
                                const Case& inputs) {
  const Task task{entry.result.shape.problem, device.info()};
  const std::optional<Program> program = entry.family->program(task, entry.result.config);
  const std::unique_ptr<Kernel> kernel = entry.family->load(
      task, entry.result.config, program ? compile_for(task.device.kind, *program).image : "");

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

void run_entry(Device& device, Entry& entry, const Conditions& conditions, const Bench& bench) {
  const Problem& problem = entry.result.shape.problem;
  const Fixture fixture = Fixture::compute(problem, conditions.inputs);
  const Case& inputs = fixture.cases().front();
  const std::unique_ptr<Device> host = open_device(DeviceKind::cpu, 0);
  std::vector<Buffer> outputs;
  std::vector<TensorView> views;
  std::vector<std::byte*> data;
  try {
    outputs = launch_once(device, *host, entry, inputs);
    for (const Buffer& output : outputs) views.push_back({data.emplace_back(output.get())});
    entry.result.max_error = Checker(*host, problem, inputs).check(views);
  } catch (const CompileError& error) {
    return entry.fail(Status::compile_error, error.what());
  } catch (const WrongResult& error) {
    return entry.fail(Status::wrong_result, error.what());
  } catch (const std::runtime_error& error) {
    return entry.fail(Status::crashed, error.what());
  }
  entry.result.status = Status::ok;
  entry.result.reason.clear();
  entry.result.coverage = is_fully_checked(problem) ? Coverage::full : Coverage::sampled;
  if (bench.output) write_output_tensors(*bench.output, tensors_of(problem), data);
}

}  // namespace

std::vector<Result> run_once(std::span<const Shape> shapes, const Conditions& conditions,
                             const Bench& bench, const Store* store, Progress& progress) {
  const std::unique_ptr<Device> device =
      open_device(conditions.device.kind, conditions.device.index);
  std::vector<Result> results;
  for (const Shape& shape : shapes) {
    Entry entry = choose_contender(shape, conditions, bench.families, bench.config, store).entry;
    if (entry.is_pending && bench.dump) progress.say(dump_kernel(*bench.dump, entry, conditions));
    if (entry.is_pending) run_entry(*device, entry, conditions, bench);
    results.push_back(entry.result);
  }
  return results;
}

}  // namespace fmha
