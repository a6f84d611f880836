#include "worker/client.hpp"

#include <fmt/core.h>

namespace fmha {

Reply WorkerClient::ask(const Request& request, Seconds timeout, int attachment,
                        const std::function<bool()>& gives_up) {
  ChildProcess& child = child_ ? *child_ : child_.emplace(is_in_python_);
  child.channel().send(encode(request), attachment);
  Reply reply = await(child, timeout, gives_up);
  if (reply.spoiled_worker) child_.reset();
  return reply;
}

Reply WorkerClient::await(ChildProcess& child, Seconds timeout,
                          const std::function<bool()>& gives_up) {
  constexpr Seconds between_looks(0.05);
  for (auto deadline = from_now(timeout); !gives_up();) {
    if (!child.channel().wait_until(std::min(deadline, from_now(between_looks)))) {
      if (Clock::now() >= deadline) break;
    } else if (const std::optional<Packet> packet = child.channel().receive()) {
      if (!packet->bytes.empty()) return decode_reply(packet->bytes);
      deadline = from_now(timeout);
    } else {
      return {.status = Status::crashed,
              .reason = fmt::format("the {} {}", role_, child.end()),
              .spoiled_worker = true};
    }
  }
  return {.status = Status::timeout,
          .reason = fmt::format("the {} gave no answer in {:.3g} s", role_, timeout.count()),
          .spoiled_worker = true};
}

}  // namespace fmha
