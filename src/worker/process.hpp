#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "measure/clock.hpp"

namespace fmha {

/// A file descriptor, closed with this.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

struct Packet {
  std::string bytes;
  Descriptor attachment;
};

/// One end of a socket that carries whole packets.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// A packet to an end that is closed is dropped; the next receive() tells.
  void send(std::string_view bytes, int attachment = -1) const;
  /// Whether receive() has something to tell by the deadline.
  [[nodiscard]] bool wait_until(Clock::time_point deadline) const;
  /// Nothing once the other end is closed.
  [[nodiscard]] std::optional<Packet> receive() const;

 private:
  Descriptor socket_;
};

/// This program, started afresh as a worker: CUDA and OpenMP do not survive a plain fork. It is
/// killed with this object, and with the thread that made it, however that ends.
class ChildProcess {
 public:
  /// A worker in Python is `$FMHA_PYTHON`, which loads this program's code as a library. Throws
  /// InputError if either is missing.
  explicit ChildProcess(bool is_in_python);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { end(); }

  [[nodiscard]] const Channel& channel() const { return channel_; }

  /// Ends the process if it still runs, and says how it ended: "was killed by signal 11 (…)".
  std::string end();

 private:
  pid_t pid_ = 0;
  Channel channel_{Descriptor()};
};

/// Whether these are the arguments of this program as a ChildProcess.
[[nodiscard]] bool is_child(int argc, char** argv);
/// For a ChildProcess, at its start.
[[nodiscard]] Channel channel_to_parent();

/// A file that is installed with this program, by its path from the prefix.
[[nodiscard]] std::filesystem::path installed_file(const char* path);

/// Lets this thread, and those it starts, give way to the one that is measuring.
void lower_priority();

}  // namespace fmha
