#include "user/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "device/backends.hpp"
#include "device/cuda/tensor_map_cache.hpp"
#include "device/gpu/function.hpp"
#include "device/gpu/rtc.hpp"
#include "input/refusal.hpp"
#include "user/names.hpp"

namespace fmha::user {
namespace {

using input::Refusal;
using Kind = Argument::Kind;

std::size_t alignment_of(const Argument& argument) {
  if (argument.kind == Kind::tensor_map) return alignof(cuda::EncodedTensorMap);
  if (argument.kind != Kind::structure) return size_of(argument);
  std::size_t most = 1;
  for (const Argument& member : argument.members) most = std::max(most, alignment_of(member));
  return most;
}

std::size_t aligned(std::size_t offset, const Argument& argument) {
  const std::size_t step = alignment_of(argument);
  return (offset + step - 1) / step * step;
}

/// Lays arguments out one after another.
struct Packer {
  Launch& launch;
  Calculator& calculator;
  std::vector<TensorSpec> specs;

  /// Returns where the argument ends.
  std::size_t place(const Argument& argument, std::size_t offset) {
    const std::size_t end = offset + size_of(argument);
    launch.bytes.resize(std::max(launch.bytes.size(), end));
    const auto put = [&](auto value) { std::memcpy(&launch.bytes[offset], &value, sizeof(value)); };
    switch (argument.kind) {
      case Kind::pointer:
        // A tensor that the problem lacks stays null.
        if (const auto index = find_tensor(specs, argument.tensor);
            index || argument.tensor == "workspace") {
          launch.pointers.push_back({offset, index});
        }
        break;
      case Kind::int32:
        put(static_cast<std::int32_t>(calculator.whole(argument.values[0], INT32_MIN, INT32_MAX)));
        break;
      case Kind::int64:
        put(calculator.whole(argument.values[0]));
        break;
      case Kind::float32:
        put(static_cast<float>(calculator.real(argument.values[0])));
        break;
      case Kind::float64:
        put(calculator.real(argument.values[0]));
        break;
      case Kind::tensor_map:
        place_map(argument, offset);
        break;
      case Kind::structure:
        for (const Argument& member : argument.members) {
          offset = place(member, aligned(offset, member));
        }
        break;
    }
    return end;
  }

  void place_map(const Argument& argument, std::size_t offset) {
    const auto value = [&](int i, int least) {
      return static_cast<int>(calculator.whole(argument.values[i], least, 256));
    };
    const std::optional<std::size_t> index = find_tensor(specs, argument.tensor);
    if (!index) return;
    const MapSlot map{offset, *index, value(0, 1), value(1, 1), value(2, 0)};
    const int swizzle = map.swizzle_bytes;
    const int line = argument.values[0].line;
    const std::int64_t element = element_bytes(specs[*index].dtype);
    if (map.box_features * element % 16 != 0 || specs[*index].row_length() * element % 16 != 0) {
      throw Refusal(
          line, fmt::format("TMA needs the features of a tensor and of a box in multiples of {}",
                            16 / element));
    }
    if (swizzle != 0 && ((swizzle != 32 && swizzle != 64 && swizzle != 128) ||
                         swizzle < element * map.box_features)) {
      throw Refusal(line, fmt::format("swizzle ({}) must be 0, or 32, 64 or 128 and no less than "
                                      "a box's row ({} bytes)",
                                      swizzle, element * map.box_features));
    }
    launch.maps.push_back(map);
  }
};

gpu::Geometry geometry_of(const Manifest& manifest, DeviceKind device, Calculator& calculator) {
  constexpr std::array<std::int64_t, 3> most_blocks{INT32_MAX, 65535, 65535};
  constexpr std::array<std::int64_t, 3> most_threads{1024, 1024, 64};
  gpu::Geometry geometry;
  auto& [grid, block, cluster, starts_early] = geometry;
  for (std::size_t i = 0; i < manifest.grid.size(); ++i) {
    grid[i] = calculator.whole(manifest.grid[i], 1, most_blocks[i]);
  }
  for (std::size_t i = 0; i < manifest.block.size(); ++i) {
    block[i] = calculator.whole(manifest.block[i], 1, most_threads[i]);
  }
  if (const unsigned threads = block[0] * block[1] * block[2]; threads > most_threads[0]) {
    throw Refusal(manifest.block[0].line,
                  fmt::format("a block has {} threads; the limit is {}", threads, most_threads[0]));
  }
  cluster = calculator.whole(manifest.cluster, 1, device == DeviceKind::cuda ? 8 : 1);
  if (grid[0] % cluster != 0) {
    throw Refusal(manifest.cluster.line,
                  fmt::format("cluster ({}) does not divide the grid ({})", cluster, grid[0]));
  }
  return geometry;
}

class ManifestKernel : public Kernel {
 public:
  ManifestKernel(const Task& task, Launch launch, std::string_view image)
      : launch_(std::move(launch)),
        function_(runtime_of(task.device.kind), image, gpu::entry_symbol(image).c_str(),
                  launch_.shared_bytes) {
    for (const std::size_t offset : launch_.offsets) addresses_.push_back(&launch_.bytes[offset]);
    const std::vector<TensorSpec> specs = tensors_of(task.problem);
    for (const MapSlot& map : launch_.maps) {
      maps_.emplace_back(specs[map.tensor],
                         cuda::Box{map.box_positions, map.box_features, map.swizzle_bytes});
    }
  }

  void launch(const Arguments& arguments) override {
    for (const auto& [offset, tensor] : launch_.pointers) {
      void* const data = tensor ? arguments.tensors[*tensor].data : arguments.workspace;
      std::memcpy(&launch_.bytes[offset], &data, sizeof(data));
    }
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      const cuda::EncodedTensorMap& map = maps_[i].get(arguments.tensors[launch_.maps[i].tensor]);
      std::memcpy(&launch_.bytes[launch_.maps[i].offset], &map, sizeof(map));
    }
    function_.launch_with(launch_.geometry, arguments.stream, addresses_.data());
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return launch_.workspace_bytes; }

  [[nodiscard]] CacheCounts tensor_map_counts() const override { return cuda::total_counts(maps_); }

 private:
  Launch launch_;
  gpu::Function function_;
  std::vector<const void*> addresses_;
  std::vector<cuda::TensorMapCache> maps_;
};

}  // namespace

std::size_t size_of(const Argument& argument) {
  if (argument.kind == Kind::tensor_map) return sizeof(cuda::EncodedTensorMap);
  if (argument.kind == Kind::int32 || argument.kind == Kind::float32) return 4;
  if (argument.kind != Kind::structure) return 8;
  std::size_t end = 0;
  for (const Argument& member : argument.members) end = aligned(end, member) + size_of(member);
  return aligned(end, argument);
}

Launch plan_launch(const Manifest& manifest, const Task& task, Calculator& calculator) {
  Launch launch{geometry_of(manifest, task.device.kind, calculator),
                static_cast<int>(calculator.whole(manifest.shared, 0, shared_limit(task.device))),
                calculator.whole(manifest.workspace, 0)};
  Packer packer{launch, calculator, tensors_of(task.problem)};
  std::size_t end = 0;
  for (const Argument& argument : manifest.arguments) {
    end = packer.place(argument, launch.offsets.emplace_back(aligned(end, argument)));
  }
  return launch;
}

std::unique_ptr<Kernel> load_kernel(const Manifest& manifest, const Task& task,
                                    const Config& config, std::string_view image) {
  Calculator calculator(names_for(task, config));
  return std::make_unique<ManifestKernel>(task, plan_launch(manifest, task, calculator), image);
}

}  // namespace fmha::user
