#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/footprint.h"

namespace clsan::watch {

// Hardware watchpoints: a few words of each thread, for memory that no page guard can cover. They see the thread
// that set them and no other, and so never the driver's threads. Calls must be serialised.
class Watchpoints {
 public:
  struct Hit {
    const void* owner;
    Range bytes;
    std::optional<bool> store;
  };

  // Why they cannot be used, or null.
  const char* problem() const { return problem_; }
  void switch_off(const char* why) { problem_ = why; }

  // Watches the word of `within` that holds `address`. With `evict`, the thread's oldest watchpoint makes room.
  // `tell_stores` costs a second watchpoint.
  bool watch(const void* owner, Range within, std::uintptr_t address, bool evict, bool tell_stores = false);
  void watch_stores(const void* owner, Range within, std::uintptr_t address);
  void unwatch(const void* owner);

  // The calling thread's watchpoints, with no system call. False if `from` had none.
  bool hand_over(const void* from, const void* to);

  std::optional<Hit> hit(int thread, std::uintptr_t address);

  // Whether code at `pc` loads only the bytes that it was asked to. libc's string functions load whole vectors.
  static bool loads_exactly(std::uintptr_t pc);

  void thread_ended();
  void forget_after_fork();

 private:
  struct Slot {
    int file = -1;
    int thread = 0;
    const void* owner = nullptr;
    Range bytes;
    bool stores_only = false;
    std::uint64_t stores = 0;
    std::uint64_t age = 0;
  };

  bool arm(const void* owner, Range word, bool stores_only, bool evict);
  Slot* choose_slot(Range word, bool stores_only, const void* owner, bool evict);

  std::vector<Slot> slots_;
  std::uint64_t armings_ = 0;
  const char* problem_ = nullptr;
};

}  // namespace clsan::watch
