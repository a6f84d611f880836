#include "device/cpu/host.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "problem/text.hpp"

namespace fmha::cpu {
namespace {

using std::int64_t;
using std::filesystem::path;

/// The rest of the first line that starts with `label`; empty if there is none.
std::string field(const path& file, std::string_view label = "") {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(label)) {
      return line.substr(std::min(line.find_first_not_of(" \t:", label.size()), line.size()));
    }
  }
  return "";
}

/// The number that the text starts with; 0 if there is none, as in "max".
int64_t number_in(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

/// The folders of this process's control group and of those above it, since each may set a limit.
/// Lines are "0::/group" in version 2, and "4:cpu,cpuacct:/group" in version 1.
std::vector<path> control_groups(const path& root, std::string_view controller) {
  std::vector<path> folders;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const auto controllers = split(parts[1], ',');
    const bool unified = controllers.empty();
    if (!unified && std::count(controllers.begin(), controllers.end(), controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
    for (const path& step : path(parts[2]).relative_path()) {
      folders.push_back(folders.back() / step);
    }
  }
  return folders;
}

}  // namespace

std::string model_name(const path& root) {
  const path file = root / "proc/cpuinfo";
  if (std::string name = field(file, "model name"); !name.empty()) return name;
  // Arm kernels give numbers in place of a name.
  const std::string part = field(file, "CPU part");
  if (part.empty()) return "unknown CPU";
  return "Arm implementer " + field(file, "CPU implementer") + " part " + part;
}

std::optional<int> cpu_quota(const path& root) {
  std::optional<int> least;
  for (const path& group : control_groups(root, "cpu")) {
    std::istringstream numbers(field(group / "cpu.max") + " " + field(group / "cpu.cfs_quota_us") +
                               " " + field(group / "cpu.cfs_period_us"));
    int64_t quota_us = 0;
    int64_t period_us = 0;
    if (!(numbers >> quota_us >> period_us) || quota_us <= 0 || period_us <= 0) continue;
    // Rounded down: a thread that is throttled in the middle of a sample spoils it.
    const auto cpus = static_cast<int>(std::max<int64_t>(quota_us / period_us, 1));
    least = std::min(least.value_or(cpus), cpus);
  }
  return least;
}

int usable_threads() {
  const int threads = std::min(omp_get_max_threads(), omp_get_thread_limit());
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return threads;
  return std::min(threads, cpu_quota().value_or(threads));
}

int64_t available_memory_bytes(const path& root) {
  const std::string available_kib = field(root / "proc/meminfo", "MemAvailable");
  int64_t bytes = available_kib.empty() ? sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE)
                                        : number_in(available_kib) * 1024;
  for (const path& group : control_groups(root, "memory")) {
    for (const auto& [limit_file, used_label] :
         {std::pair{"memory.max", "anon "}, {"memory.limit_in_bytes", "total_rss "}}) {
      const int64_t limit = number_in(field(group / limit_file));
      if (limit <= 0) continue;
      // Cached files count against the limit too, but they give way.
      const int64_t used = number_in(field(group / "memory.stat", used_label));
      bytes = std::clamp<int64_t>(limit - used, 0, bytes);
    }
  }
  return bytes;
}

int64_t last_level_cache_bytes(const path& root) {
  const auto cache_folder = [&](int cpu, int index) {
    return root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu)) / "cache" /
           ("index" + std::to_string(index));
  };
  int last = 0;
  while (exists(cache_folder(0, last + 1))) ++last;
  std::map<std::string, int64_t> kib_by_sharers;
  for (int cpu = 0; exists(cache_folder(cpu, last).parent_path().parent_path()); ++cpu) {
    const path cache = cache_folder(cpu, last);
    kib_by_sharers[field(cache / "shared_cpu_list")] = number_in(field(cache / "size"));
  }
  int64_t bytes = 0;
  for (const auto& [sharers, kib] : kib_by_sharers) bytes += kib * 1024;
  // Some sandboxes hide the caches. Too large a guess only makes flushing slower.
  constexpr int64_t generous_guess = int64_t{256} << 20;
  return bytes > 0 ? bytes : generous_guess;
}

}  // namespace fmha::cpu
