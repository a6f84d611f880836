// From options to what they name. Each throws InputError.
#pragma once

#include "cli/options.hpp"
#include "input/space.hpp"
#include "trial/candidate.hpp"
#include "trial/progress.hpp"

namespace fmha::cli {

/// The shapes of every table, then those given one by one, then those of the models.
[[nodiscard]] std::vector<Shape> read_shapes(const CommonOptions& options, Progress& progress);

/// Finds what is wrong with `--inputs` and `--output` before any time is spent.
void check_tensor_files(const BenchOptions& options, std::size_t shapes);

/// Those that run on the device. With `were_named`, one that does not is an error.
[[nodiscard]] Families for_device(Families families, const DeviceInfo& device, bool were_named);

/// The device that `--device` names. Without that, every device of the first kind that is there and
/// that one of the families runs on; a note then tells why there is no GPU.
[[nodiscard]] std::vector<DeviceInfo> pick_devices(const Text& name, const Families& families,
                                                   Progress& progress);
[[nodiscard]] std::string announce(const DeviceInfo& device);

[[nodiscard]] Space read_space(const std::string& name, const Families& known);

[[nodiscard]] Conditions conditions_for(const DeviceInfo& device, const CommonOptions& options,
                                        const Families& families);
[[nodiscard]] FixedSampling sampling_of(const CommonOptions& options);

}  // namespace fmha::cli
