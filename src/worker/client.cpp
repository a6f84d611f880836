#include "worker/client.hpp"

#include <fmt/core.h>

namespace fmha {

Reply WorkerClient::ask(const Request& request, Seconds timeout, int attachment,
                        const std::stop_token& stop) {
  ChildProcess& child = child_ ? *child_ : child_.emplace();
  child.channel().send(encode(request), attachment);
  Reply reply = await(child, timeout, stop);
  if (reply.spoiled_worker) child_.reset();
  return reply;
}

Reply WorkerClient::await(ChildProcess& child, Seconds timeout, const std::stop_token& stop) {
  constexpr Seconds between_looks(0.05);
  const Clock::time_point deadline = from_now(timeout);
  while (!child.channel().wait_until(std::min(deadline, from_now(between_looks)))) {
    if (Clock::now() < deadline && !stop.stop_requested()) continue;
    return {.status = Status::timeout,
            .reason = fmt::format("the {} gave no answer in {:.3g} s", role_, timeout.count()),
            .spoiled_worker = true};
  }
  if (const std::optional<Packet> packet = child.channel().receive()) {
    return decode_reply(packet->bytes);
  }
  return {.status = Status::crashed,
          .reason = fmt::format("the {} {}", role_, child.end()),
          .spoiled_worker = true};
}

}  // namespace fmha
