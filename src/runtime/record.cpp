#include "runtime/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <mutex>
#include <numeric>
#include <set>

#include "ops/attention/tensors.hpp"
#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "problem/sizes.hpp"
#include "problem/text.hpp"

namespace fmha {
namespace {

constexpr std::string_view heading = "# Recorded by libfmha. Tune it with fmha-tune --shapes.";

/// In one write, so that processes can share the file.
void append(const std::string& file, const std::string& line) {
  if (!(std::ofstream(file, std::ios::app) << line + "\n" << std::flush)) {
    throw InputError("FMHA_RECORD: " + file + " cannot be written");
  }
}

/// Replaces `lengths` with a tensor's, if the call has one. Fails while a graph is captured.
bool read_lengths(Lengths& lengths, std::optional<std::size_t> list,
                  std::optional<std::size_t> offsets, std::int64_t batch, std::int64_t most,
                  const Arguments& arguments, Runner& runner) {
  if (!list && !offsets) return true;
  std::vector<std::int32_t> words(batch + (offsets ? 1 : 0));
  if (!runner.read(words, arguments.side_tensor<void>(offsets ? offsets : list), arguments.stream))
    return false;
  lengths.resize(batch);
  for (std::int64_t i = 0; i < batch; ++i) {
    lengths[i] = std::clamp<std::int64_t>(
        offsets ? std::int64_t{words[i + 1]} - words[i] : words[i], 0, most);
  }
  return true;
}

/// Leaves out the sequences that have no query, and takes the longest lengths from the rest.
void keep_real_sequences(Problem& p) {
  for (std::int64_t i = std::ssize(p.seqlens_q) - 1; i >= 0; --i) {
    if (p.seqlens_q[i] > 0) continue;
    p.seqlens_q.erase(p.seqlens_q.begin() + i);
    if (!p.seqlens_k.empty()) p.seqlens_k.erase(p.seqlens_k.begin() + i);
    --p.batch;
  }
  if (!p.seqlens_q.empty()) p.seqlen_q = std::ranges::max(p.seqlens_q);
  if (!p.seqlens_k.empty()) p.seqlen_k = std::ranges::max(p.seqlens_k);
}

/// The same for problems whose sizes round up to the same powers of two.
std::string bucket_of(const Problem& p) {
  const auto doublings = [](std::int64_t size) {
    return std::bit_width(static_cast<std::uint64_t>(size - 1));
  };
  const std::int64_t keys =
      p.seqlens_k.empty() ? p.seqlen_k
                          : ceil_div(std::reduce(p.seqlens_k.begin(), p.seqlens_k.end()), p.batch);
  return fmt::format("{} {} {} {} {} {}", size_free_key(p), p.heads, p.kv_heads, doublings(p.batch),
                     doublings(p.seqlen_q), doublings(keys));
}

std::string row_of(const Problem& problem) {
  const std::string key = problem_key(problem);
  std::string row;
  for (const std::string_view pair : split(key, ',')) {
    const auto sides = split(pair, '=');
    std::string value(sides[1]);
    std::ranges::replace(value, ' ', ',');
    row += fmt::format("{}{}: {}", row.empty() ? "- {" : ", ", sides[0], value);
  }
  return row + "}";
}

}  // namespace

std::optional<std::string> open_record() {
  const char* const file = std::getenv("FMHA_RECORD");
  if (file == nullptr || *file == '\0') return std::nullopt;
  std::ifstream table(file);
  std::string first;
  if (!std::getline(table, first)) {
    append(file, std::string(heading));
  } else if (first != heading) {
    throw InputError(fmt::format("FMHA_RECORD: {} holds something else; name another file", file));
  }
  return file;
}

void record_call(const std::string& file, Problem p, const Arguments& arguments, Runner& runner) {
  const SideTensors side = side_tensors_of(p);
  if (!read_lengths(p.seqlens_q, side.seqlens_q, side.cu_seqlens_q, p.batch, p.seqlen_q, arguments,
                    runner) ||
      !read_lengths(p.seqlens_k, side.seqlens_k, side.cu_seqlens_k, p.batch, p.seqlen_k, arguments,
                    runner)) {
    return;
  }
  keep_real_sequences(p);
  if (p.batch == 0 || p.seqlen_k == 0) return;

  static std::mutex mutex;
  static std::set<std::string> buckets;
  const std::scoped_lock lock(mutex);
  if (!buckets.insert(file + bucket_of(p)).second) return;
  const std::string row = row_of(p);
  std::ifstream table(file);
  for (std::string line; std::getline(table, line);) {
    if (line == row) return;
  }
  append(file, row);
}

}  // namespace fmha
