#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "report/stacks.h"

namespace clsan::report {

// Where a function was called from: the return address and the canonical frame address.
struct Caller {
  std::uintptr_t pc;
  std::uintptr_t sp;
};

struct Walk {
  std::vector<FrameMark> marks;  // innermost first, from the return to the caller on
  std::size_t checkable = 0;     // how many of the marks have a slot; none beyond a signal frame does
  StackId id = 0;                // for the user of the cache to fill in
};

// Unwinding takes a microsecond for every few frames; seeing that the return addresses are still in their slots takes
// a load each. So each thread remembers its walks.
class WalkCache {
 public:
  // The calling thread's stack from `caller` outwards. Valid until the next call.
  Walk& walk_from(Caller caller);

 private:
  std::unordered_map<std::uint64_t, Walk> walks_;
  Walk unrepeatable_;
};

// Safe in a signal handler. The first frame is `interrupted_pc` itself, the others lie inside their call instructions.
void walk_interrupted(RawStack& out, std::uintptr_t interrupted_pc);

// Zero outside a signal handler.
std::uintptr_t latest_interrupted_pc();

}  // namespace clsan::report
