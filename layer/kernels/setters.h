#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "model/origin.h"

namespace clsan::layer {

// Which threads have set the arguments of one kernel. It has a lock of its own, which no thread of a correct program
// waits for, so that a call need not take the checker's a second time.
class Setters {
 public:
  // An argument that its thread had yet to launch.
  struct Replaced {
    int thread;
    std::size_t index;
    std::size_t value;
    model::Origin by;
    int by_thread;
  };

  explicit Setters(std::size_t arguments) : slots_(arguments) {}

  // Around the driver's call. False if another thread is inside one.
  bool enter();
  // `value` is a hash, or empty if the driver has refused it. Not under the checker's lock.
  void leave(std::size_t index, std::optional<std::size_t> value);

  // One of this thread's arguments that the launch lacks.
  std::optional<Replaced> launch();

 private:
  struct Slot {
    int thread = 0;  // zero once it has been launched
    std::size_t value = 0;
  };

  std::mutex mutex_;
  unsigned inside_ = 0;
  std::vector<Slot> slots_;
  std::vector<Replaced> replaced_;
};

}  // namespace clsan::layer
