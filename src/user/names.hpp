// The names that a manifest can use.
#pragma once

#include "device/family.hpp"
#include "user/expression.hpp"

namespace fmha::user {

/// The tensors of every op.
[[nodiscard]] std::vector<TensorSpec> every_tensor();

/// The shape's keys, the strides, the device's sizes and the config. The names are the same for
/// every task; what a task lacks is 0.
[[nodiscard]] Names names_for(const Task& task, const Config& config);

/// The same names, for checking an expression with no task at hand.
[[nodiscard]] Names sample_names();

/// Whether no parameter may have the name. It hides one that came after the first release.
[[nodiscard]] bool is_reserved(const std::string& name);

/// The most shared memory that a block can have.
[[nodiscard]] std::int64_t shared_limit(const DeviceInfo& device);

}  // namespace fmha::user
