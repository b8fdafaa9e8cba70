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

  // A first watchpoint takes the place of the thread's oldest if need be; a spare one only that of another spare.
  enum class Rank : std::uint8_t { spare, first };

  // Watches the word of `within` that holds `address`. `tell_stores` costs a second watchpoint.
  bool watch(const void* owner, Range within, std::uintptr_t address, Rank rank, bool tell_stores = false);
  void watch_stores(const void* owner, Range within, std::uintptr_t address);
  void unwatch(const void* owner);

  // The calling thread's watchpoints, with no system call. False if `from` had none.
  bool hand_over(const void* from, const void* to);

  // Of the calling thread.
  std::optional<Hit> hit(std::uintptr_t address);
  // Whether code at `pc` loads only the bytes that it was asked to. libc's string functions load whole vectors.
  static bool loads_exactly(std::uintptr_t pc);
  // Asks the dynamic linker what loads_exactly() needs to know.
  static void find_inexact_code();

  void thread_ended();
  void forget_after_fork();

 private:
  struct Slot {
    int file = -1;
    int thread = 0;
    const void* owner = nullptr;
    Range bytes;
    bool stores_only = false;
    Rank rank = Rank::spare;
    std::uint64_t stores = 0;
    std::uint64_t age = 0;
  };

  bool arm(const void* owner, Range word, bool stores_only, Rank rank);
  Slot* choose_slot(Range word, bool stores_only, const void* owner, Rank rank);
  bool make_room_for_a_file();
  static void close_file(const Slot& slot);

  std::vector<Slot> slots_;
  std::uint64_t armings_ = 0;
  const char* problem_ = nullptr;
};

}  // namespace clsan::watch
