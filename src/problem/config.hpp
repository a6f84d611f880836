#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fmha {

/// Values of a kernel family's parameters. The map's own ordering is the order that breaks ties.
using Config = std::map<std::string, std::int64_t>;

/// "occupancy=1,tile_m=128,tile_n=128": a valid `--config` argument.
[[nodiscard]] std::string config_text(const Config& config);

}  // namespace fmha
