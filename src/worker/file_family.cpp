#include "worker/file_family.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <set>

#include "problem/error.hpp"
#include "problem/keys.hpp"
#include "user/features.hpp"
#include "user/library.hpp"
#include "worker/client.hpp"

namespace fmha {

/// Puts questions to files, in a process that they may crash or hang.
class Inquirer {
 public:
  Inquirer(bool is_in_python, Seconds timeout)
      : client_(is_in_python ? "Python process" : "library", is_in_python),
        timeout_(timeout),
        start_(std::max(timeout, is_in_python ? python_start : to_hash_large_files)) {}

  user::FileFacts describe(const UserFile& file) {
    const Reply reply = client_.ask(request::DescribeFile{file}, start_);
    if (reply.status != Status::ok) throw InputError(reply.reason);
    loaded_.insert(file.path);
    return reply.file;
  }

  /// A question that the file does not survive counts as refused, and is not put again.
  std::optional<std::string> refusal(const request::AskFile& question) {
    const std::lock_guard lock(mutex_);
    const auto [place, is_new] = answers_.try_emplace(encode(question));
    if (!is_new) return place->second;
    const bool was_running = client_.is_running();
    Reply reply = ask(question);
    // A process also ends with the thread that started it, which is no fault of the file.
    if (was_running && reply.status == Status::crashed) reply = ask(question);
    if (reply.spoiled_worker) reply.reason = "when asked whether it can run this, " + reply.reason;
    if (reply.status != Status::ok) place->second = reply.reason;
    return place->second;
  }

 private:
  static constexpr Seconds to_hash_large_files{60};

  Reply ask(const request::AskFile& question) {
    if (!client_.is_running()) loaded_.clear();
    if (question.file.kind == UserFile::Kind::python && loaded_.insert(question.file.path).second) {
      std::ignore = client_.ask(request::DescribeFile{question.file}, start_);
    }
    return client_.ask(question, timeout_);
  }

  std::mutex mutex_;
  WorkerClient client_;
  Seconds timeout_;
  Seconds start_;
  std::set<std::string> loaded_;  ///< By the present process.
  std::map<std::string, std::optional<std::string>> answers_;
};

namespace {

class FileFamily : public user::UserFamily {
 public:
  /// A peer has a name of its own.
  FileFamily(UserFile file, user::FileFacts facts, Supports supports,
             std::shared_ptr<Inquirer> inquirer, std::string peer = "")
      : UserFamily(facts.name, facts.parameters, std::move(supports)),
        file_{file.kind, std::move(file.path), facts.version},
        facts_(std::move(facts)),
        inquirer_(std::move(inquirer)),
        peer_(std::move(peer)) {}

  [[nodiscard]] std::string name() const override {
    return is_baseline() ? peer_ : UserFamily::name();
  }
  [[nodiscard]] bool is_baseline() const override { return !peer_.empty(); }
  [[nodiscard]] std::optional<DeviceKind> device_kind() const override {
    return is_python() ? std::nullopt : std::optional(facts_.device);
  }
  [[nodiscard]] InputRange input_range() const override { return facts_.input_range; }
  [[nodiscard]] bool compiles_when_called() const override { return facts_.compiles; }
  [[nodiscard]] std::string source_hash() const override { return facts_.hash; }
  [[nodiscard]] std::string compiler() const override { return facts_.compiler; }
  [[nodiscard]] std::optional<UserFile> user_file() const override { return file_; }

  [[nodiscard]] std::string refusal_of(const Key& key, const Value& value) const override {
    if (!is_python() || is_baseline()) return Family::refusal_of(key, value);
    return fmt::format("{} {} is not among the features in {}", key.name, to_text(value),
                       file_.path);
  }

  [[nodiscard]] std::optional<std::string> beyond_limits(const Task& task) const override {
    return ask(task, nullptr);
  }

  [[nodiscard]] std::optional<std::string> infeasible(const Task& task,
                                                      const Config& config) const override {
    return ask(task, &config);
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(const Task& task, const Config& config,
                                             std::string_view /*image*/) const override {
    if (is_python()) throw std::logic_error("a Python kernel needs a worker in Python");
    return user::Library(file_).load(task, config);
  }

 private:
  std::optional<std::string> ask(const Task& task, const Config* config) const {
    return inquirer_->refusal({file_, problem_key(task.problem), task.device.kind, task.device.id,
                               task.device.index, config != nullptr,
                               config != nullptr ? *config : Config()});
  }

  UserFile file_;
  user::FileFacts facts_;
  std::shared_ptr<Inquirer> inquirer_;
  std::string peer_;
};

std::shared_ptr<const Family> open_module(const std::shared_ptr<Inquirer>& inquirer,
                                          const std::string& path, const std::string& peer) try {
  UserFile file{UserFile::Kind::python, path};
  user::FileFacts facts = inquirer->describe(file);
  Supports supports =
      user::supports_of(facts.features, {key_lists::sizes, key_lists::dense_attention});
  return std::make_shared<FileFamily>(std::move(file), std::move(facts), std::move(supports),
                                      inquirer, peer);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: cannot be loaded: {}",
                               peer.empty() ? path : "--baseline " + peer, error.what()));
}

}  // namespace

std::shared_ptr<const Family> open_library(const std::string& path, Seconds timeout) {
  const UserFile file = user::library_file(path);
  const auto inquirer = std::make_shared<Inquirer>(false, timeout);
  try {
    user::FileFacts facts = inquirer->describe(file);
    Supports supports = user::supports_of(facts.features, user::first_release_keys());
    return std::make_shared<FileFamily>(file, std::move(facts), std::move(supports), inquirer);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--lib {}: cannot be loaded: {}", path, error.what()));
  }
}

PythonFamilies::PythonFamilies(Seconds timeout)
    : inquirer_(std::make_shared<Inquirer>(true, timeout)) {}

std::shared_ptr<const Family> PythonFamilies::open_kernel(const std::string& path) const {
  return open_module(inquirer_, path, "");
}

std::shared_ptr<const Family> PythonFamilies::open_peer(const std::string& name,
                                                        const std::string& path) const {
  return open_module(inquirer_, path, name);
}

}  // namespace fmha
