#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "report/stacks.h"

namespace clsan::report {

struct Walk {
  std::vector<FrameMark> marks;  // innermost first, from the return to the caller on
  std::uint32_t checkable = 0;   // how many of the marks have a slot; none beyond a signal frame does
  StackId id = 0;                // for the user of the cache to fill in
};

// Unwinding takes a microsecond for every few frames; seeing that the return addresses are still in their slots takes
// a load each. So each thread remembers its walks.
class WalkCache {
 public:
  // A cache can always keep a thousand walks, and more while all caches together keep fewer than `shared_limit`.
  explicit WalkCache(std::size_t shared_limit = 65'536) : shared_limit_(shared_limit) {}
  ~WalkCache() { forget_all(); }

  // The calling thread's stack from `caller` outwards. Valid until the next call.
  Walk& walk_from(Caller caller);

 private:
  using Marks = std::span<const FrameMark>;
  struct ByContents {
    bool operator()(Marks a, Marks b) const { return std::ranges::lexicographical_compare(a, b); }
  };
  struct Entry {
    std::uint64_t key = 0;
    const Marks* rest = nullptr;  // that the way to this entry has not compared. Null if the entry is free.
    Walk walk;
  };

  Walk& remember(Caller caller, std::uint64_t key, Marks compared);
  Entry& entry_for(std::uint64_t key);
  void grow();
  void forget_all();

  std::size_t shared_limit_;
  std::size_t count_ = 0;
  // A hash table that is at most half full. Following the links of a standard one took longer than all the rest.
  std::vector<Entry> entries_ = std::vector<Entry>(16);
  // Walks that end alike share their end, which then stays in the processor's cache.
  std::set<Marks, ByContents> rests_;
  Walk unrepeatable_;
};

// Safe in a signal handler. The first frame is `interrupted_pc` itself, the others lie inside their call instructions.
void walk_interrupted(RawStack& out, std::uintptr_t interrupted_pc);

// Zero outside a signal handler.
std::uintptr_t latest_interrupted_pc();

}  // namespace clsan::report
