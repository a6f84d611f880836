#include "worker/compile_pool.hpp"

#include "device/compile_cache.hpp"
#include "device/cpu/host.hpp"
#include "worker/client.hpp"

namespace fmha {

std::shared_future<Reply> CompilePool::submit(DeviceKind kind, Program program) {
  const std::string key = CompileCache::key(program, "");
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = replies_.try_emplace(key);
  if (!is_new) return known->second;
  jobs_.push_back({{kind, std::move(program)}});
  known->second = jobs_.back().reply.get_future();
  if (std::ssize(threads_) < cpu::usable_threads()) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  has_job_.notify_one();
  return known->second;
}

void CompilePool::work(const std::stop_token& stop) {
  constexpr Seconds longest_compile(600);
  WorkerClient compiler("compiler");
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!has_job_.wait(lock, stop, [&] { return !jobs_.empty(); })) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      Reply reply =
          compiler.ask(job.wanted, longest_compile, -1, [&] { return stop.stop_requested(); });
      if (reply.status != Status::ok) reply.status = Status::compile_error;
      job.reply.set_value(std::move(reply));
    } catch (...) {
      job.reply.set_exception(std::current_exception());
    }
  }
}

}  // namespace fmha
