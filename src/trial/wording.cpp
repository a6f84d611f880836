#include "trial/wording.hpp"

#include <fmt/core.h>

#include <utility>

#include "problem/keys.hpp"
#include "problem/text.hpp"
#include "report/escape.hpp"
#include "report/wording.hpp"

namespace fmha {

std::string describe_outcome(const Result& result) {
  std::string text = report::describe_problem(result.shape.problem) + ":";
  for (const std::string& part : {result.kernel, config_text(result.config)}) {
    if (!part.empty()) text += " " + part;
  }
  if (result.status == Status::ok && result.timing) {
    return fmt::format("{} {} us, {} TFLOPS, {} GB/s", text,
                       report::figure(result.timing->median_us), report::figure(tflops_of(result)),
                       report::figure(gbps_of(result)));
  }
  text += fmt::format(" {}:", name_of(result.status));
  // A compiler's message has many lines, and keeps them.
  const char* separator = " ";
  for (const std::string_view line : split(result.reason, '\n')) {
    text += std::exchange(separator, "\n  ") + report::printable(line);
  }
  return text;
}

std::string command_for(const Candidate& candidate, const Conditions& conditions) {
  const Result& result = candidate.result;
  std::string command =
      fmt::format("fmha-bench --shape {} --device {}",
                  shell_word(problem_key(result.shape.problem)), name_of(conditions.device.kind));
  if (conditions.device.index > 0) command += fmt::format(":{}", conditions.device.index);
  const std::optional<UserFile> file = candidate.family->user_file();
  const bool is_library = file && file->kind == UserFile::Kind::library;
  command += result.baseline ? " --baseline " : is_library ? " --lib " : " --kernel ";
  command += shell_word(file && !candidate.family->is_baseline()
                            ? std::filesystem::absolute(file->path).string()
                            : result.kernel);
  if (!result.baseline && !result.config.empty()) {
    command += " --config " + config_text(result.config);
  }
  if (conditions.cache == CacheMode::cold) command += " --flush-cache";
  if (conditions.load == LoadMode::sustained) command += " --sustained";
  if (conditions.inputs.file) command += " --inputs " + shell_word(*conditions.inputs.file);
  return command + fmt::format(" --seed {}", conditions.inputs.seed);
}

}  // namespace fmha
