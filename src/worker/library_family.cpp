#include "worker/library_family.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "worker/client.hpp"

namespace fmha {
namespace {

class LibraryFamily : public user::UserFamily {
 public:
  LibraryFamily(UserFile file, const user::LibraryFacts& facts,
                std::unique_ptr<WorkerClient> client, Seconds timeout)
      : UserFamily(facts.name, facts.parameters, user::first_release_keys()),
        file_(std::move(file)),
        device_(facts.device),
        hash_(facts.hash),
        input_range_(facts.input_range),
        timeout_(timeout),
        client_(std::move(client)) {}

  [[nodiscard]] DeviceKind device_kind() const override { return device_; }
  [[nodiscard]] InputRange input_range() const override { return input_range_; }
  [[nodiscard]] std::string source_hash() const override { return hash_; }
  [[nodiscard]] std::string compiler() const override { return "prebuilt"; }
  [[nodiscard]] std::optional<UserFile> user_file() const override { return file_; }

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    return ask({file_, problem_key(task.problem), task.device.id, task.device.index, false});
  }

  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override {
    return ask({file_, problem_key(task.problem), task.device.id, task.device.index, true, config});
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view /*image*/) const override {
    return user::Library(file_).load(task, config);
  }

 private:
  /// A question that the library does not survive counts as refused, and is not put again.
  std::optional<std::string> ask(const request::AskLibrary& question) const {
    const std::lock_guard lock(mutex_);
    const auto [place, is_new] = answers_.try_emplace(encode(question));
    if (!is_new) return place->second;
    const bool was_running = client_->is_running();
    Reply reply = client_->ask(question, timeout_);
    // A process also ends with the thread that started it, which is no fault of the library.
    if (was_running && reply.status == Status::crashed) reply = client_->ask(question, timeout_);
    if (reply.spoiled_worker) reply.reason = "when asked whether it can run this, " + reply.reason;
    if (reply.status != Status::ok) place->second = reply.reason;
    return place->second;
  }

  UserFile file_;
  DeviceKind device_;
  std::string hash_;
  InputRange input_range_;
  Seconds timeout_;

  mutable std::mutex mutex_;
  std::unique_ptr<WorkerClient> client_;
  mutable std::map<std::string, std::optional<std::string>> answers_;
};

}  // namespace

std::shared_ptr<const Family> open_library(const std::string& path, Seconds timeout) {
  constexpr Seconds to_hash_large_files(60);
  UserFile file = user::library_file(path);
  auto client = std::make_unique<WorkerClient>("library");
  const Reply reply =
      client->ask(request::DescribeLibrary{file}, std::max(timeout, to_hash_large_files));
  if (reply.status != Status::ok) {
    throw InputError(fmt::format("--lib {}: cannot be loaded: {}", path, reply.reason));
  }
  return std::make_shared<LibraryFamily>(std::move(file), reply.library, std::move(client),
                                         timeout);
}

}  // namespace fmha
