#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "problem/op.hpp"

namespace fmha {

// `data[i]` is host memory of `specs[i].bytes()`. Both throw InputError.

/// Fills each input among `specs` from the tensor of that name in the file.
void read_input_tensors(const std::filesystem::path& file, std::span<const TensorSpec> specs,
                        std::span<std::byte* const> data);

/// Writes each output among `specs`. The file appears whole or not at all.
void write_output_tensors(const std::filesystem::path& file, std::span<const TensorSpec> specs,
                          std::span<std::byte* const> data);

}  // namespace fmha
