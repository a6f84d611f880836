#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "worker/protocol.hpp"

namespace fmha {

/// Compiles programs on all cores, in the order in which they come, each once. The compilers are
/// processes of their own, so that one that crashes fails only its program.
class CompilePool {
 public:
  /// The reply holds the binary and its resources, or has the status `compile_error`.
  std::shared_future<Reply> submit(DeviceKind kind, Program program);

 private:
  struct Job {
    request::Compile wanted;
    std::promise<Reply> reply;
  };

  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<Job> jobs_;
  std::map<std::string, std::shared_future<Reply>> replies_;
  std::vector<std::jthread> threads_;  ///< Last, so that they end before what they use.
};

}  // namespace fmha
