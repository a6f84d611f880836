#include "worker/server.hpp"

#include <algorithm>
#include <map>

#include "device/backends.hpp"
#include "measure/measurer.hpp"
#include "measure/peak.hpp"
#include "problem/keys.hpp"
#include "user/launch.hpp"
#include "worker/protocol.hpp"
#include "worker/reference_data.hpp"

namespace fmha {
namespace {

using request::Step;

/// A problem on the device, with the kernels loaded for it.
struct Mounted {
  Mounted(Device& device, const request::Mount& wanted, Descriptor memory,
          std::function<void()> on_run)
      : reference(ReferenceData::view(parse_problem_key(wanted.problem), wanted.cases,
                                      std::move(memory))),
        measurer(device, reference.problem(), reference.cases(), wanted.cache, wanted.load,
                 wanted.seed, std::move(on_run)) {}

  ReferenceData reference;
  Measurer measurer;
  std::map<int, request::Load> recipes;
  std::map<int, LoadedKernel> kernels;
};

class Worker {
 public:
  Worker(const Channel& parent, const Families& families) : parent_(parent), families_(families) {}

  Reply answer(Packet packet) {
    last_word_ = Clock::now();
    attachment_ = std::move(packet.attachment);
    try {
      return std::visit([this](const auto& wanted) { return this->handle(wanted); },
                        decode_request(packet.bytes));
    } catch (const CompileError& error) {
      return {Status::compile_error, error.what()};
    } catch (const WrongWitness& error) {
      mounted_->measurer.forget_witness();
      return {.status = Status::wrong_result, .reason = error.what(), .blames_witness = true};
    } catch (const StrayWrite& error) {
      return {.status = Status::wrong_result, .reason = error.what(), .spoiled_worker = true};
    } catch (const WrongResult& error) {
      // A library may have left work running on a thread or a stream of its own.
      return {.status = Status::wrong_result,
              .reason = error.what(),
              .spoiled_worker = !libraries_.empty()};
    } catch (const std::exception& error) {
      return {.status = Status::crashed, .reason = error.what(), .spoiled_worker = true};
    }
  }

 private:
  static Reply handle(const request::Compile& wanted) {
    lower_priority();
    Reply reply{.binary = compile_for(wanted.kind, wanted.program)};
    reply.resources = resources_of(wanted.kind, reply.binary);
    reply.binary.assembly.clear();
    return reply;
  }

  /// Seldom, as it wakes the parent, which could disturb a kernel on the CPU.
  void tell_of_progress() {
    if (since(last_word_) < Seconds(0.1)) return;
    parent_.send("");
    last_word_ = Clock::now();
  }

  Reply handle(const request::Mount& wanted) {
    mounted_.reset();
    if (!device_) device_ = open_device(wanted.kind, wanted.index);
    mounted_ = std::make_unique<Mounted>(*device_, wanted, std::move(attachment_),
                                         [this] { tell_of_progress(); });
    return {};
  }

  Reply handle(const request::Load& wanted) {
    mounted_->recipes.emplace(wanted.kernel, wanted);
    mounted_->kernels.try_emplace(wanted.kernel, *device_, load(wanted)).first->second.input_range =
        wanted.input_range;
    return {};
  }

  static Reply handle(const request::DescribeLibrary& wanted) {
    return {.library = user::Library(wanted.file).facts()};
  }

  Reply handle(const request::AskLibrary& wanted) {
    const Problem problem = parse_problem_key(wanted.problem);
    const DeviceInfo device{.index = wanted.index, .id = wanted.device};
    const user::Library& library = library_in(wanted.file);
    const std::optional<std::string> reason =
        wanted.has_config ? library.infeasible({problem, device}, wanted.config)
                          : library.unsupported({problem, device});
    return reason ? Reply{Status::unsupported, *reason} : Reply{};
  }

  const user::Library& library_in(const UserFile& file) {
    return libraries_.try_emplace(file.path, file).first->second;
  }

  Reply handle(const request::Run& wanted) {
    constexpr int calls_for_cost = 21;
    Measurer& measurer = mounted_->measurer;
    const auto kernel = [&]() -> LoadedKernel& { return mounted_->kernels.at(wanted.kernel); };
    const auto reload = [&] { return load(mounted_->recipes.at(wanted.kernel)); };
    switch (wanted.step) {
      case Step::verify:
        return {.max_error = measurer.verify(kernel(), true)};
      case Step::adopt_witness:
        measurer.adopt_witness(kernel());
        break;
      case Step::warm_up:
        measurer.warm_up(kernel());
        break;
      case Step::sample:
        return {.time_us = measurer.sample_us(kernel())};
      case Step::outputs:
        return {.outputs = measurer.outputs(kernel())};
      case Step::call_cost:
        return {.call_cost = measurer.call_cost(reload, calls_for_cost)};
      case Step::peak:
        return {.peak = peak_of(*device_)};
      case Step::inspect: {
        const Clocks clocks = device_->clocks();
        return {.clock_mhz = clocks.mhz.value_or(0),
                .throttle = clocks.throttle,
                .other_processes = device_->other_processes()};
      }
      case Step::unmount:
        mounted_.reset();
        break;
    }
    return {};
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const request::Load& wanted) {
    const Task task{mounted_->reference.problem(), device_->info()};
    const auto& [kind, path, version] = wanted.file;
    if (kind == UserFile::Kind::library) return library_in(wanted.file).load(task, wanted.config);
    if (!path.empty()) {
      return load_kernel(user::parse_manifest(path, version), task, wanted.config, wanted.image);
    }
    const auto family = std::find_if(families_.begin(), families_.end(), [&](const auto& each) {
      return each->name() == wanted.family;
    });
    if (family == families_.end()) throw std::runtime_error("no kernel is named " + wanted.family);
    return (*family)->load(task, wanted.config, wanted.image);
  }

  const Channel& parent_;
  Clock::time_point last_word_;
  const Families& families_;
  std::map<std::string, user::Library> libraries_;
  Descriptor attachment_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Mounted> mounted_;
};

}  // namespace

void serve(const Channel& parent, const Families& families) {
  Worker worker(parent, families);
  while (std::optional<Packet> packet = parent.receive()) {
    parent.send(encode(worker.answer(*std::move(packet))));
  }
}

}  // namespace fmha
