#pragma once

#include <cstddef>
#include <vector>

namespace fmha::emulator {

/// One thread's asynchronous operations, committed in groups. They are carried out only when the
/// thread waits for them, the latest that the hardware may.
template <typename Operation>
class Groups {
 public:
  void start(const Operation& operation) { waiting_.push_back({operation, committed_}); }
  void commit() { ++committed_; }

  /// Takes out the operations of all but the latest `pending` groups, oldest first.
  [[nodiscard]] std::vector<Operation> retire(std::size_t pending) {
    std::vector<Operation> due;
    due.reserve(waiting_.size());
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->group + pending < committed_; ++next) {
      due.push_back(next->operation);
    }
    waiting_.erase(waiting_.begin(), next);
    return due;
  }

 private:
  struct Entry {
    Operation operation;
    std::size_t group;
  };

  std::vector<Entry> waiting_;
  std::size_t committed_ = 0;
};

}  // namespace fmha::emulator
