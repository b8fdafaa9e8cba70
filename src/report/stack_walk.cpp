#include "report/stack_walk.h"

#include <unwind.h>

#include <atomic>
#include <utility>

#include "arch/frames.h"
#include "report/hash.h"

namespace clsan::report {
namespace {

// More than a stack keeps, since clsan's own frames can be among them.
constexpr std::size_t kMaxWalkedFrames = 48;
constexpr std::size_t kWalksPerThread = 1024;

constinit std::atomic<std::size_t> walks_in_process = 0;

struct UnwoundFrame {
  std::uintptr_t pc;
  std::uintptr_t sp;
  std::uintptr_t slot;  // of `pc`
  bool interrupted;     // by a signal, so that `pc` is no return address
};

// Until `visit` returns false.
template <typename Visitor>
void for_each_frame(Visitor visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* visitor) {
        int interrupted = 0;
        const std::uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
        const UnwoundFrame frame{pc, _Unwind_GetCFA(context), arch::return_address_slot(context), interrupted != 0};
        return pc != 0 && (*static_cast<Visitor*>(visitor))(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &visit);
}

[[gnu::no_sanitize("address", "thread")]] std::uintptr_t load(std::uintptr_t slot) {
  return *reinterpret_cast<const std::uintptr_t*>(slot);
}

Walk unwind(Caller caller) {
  Walk walk;
  for_each_frame([&](const UnwoundFrame& frame) {
    if (walk.marks.empty() && frame.pc != caller.pc) return true;
    const bool is_checkable = walk.checkable == walk.marks.size() && !frame.interrupted && frame.slot != 0 &&
                              arch::return_address_in(load(frame.slot)) == frame.pc;
    walk.checkable += is_checkable;
    walk.marks.push_back({frame.slot, is_checkable ? load(frame.slot) : frame.pc + frame.interrupted, frame.sp});
    return walk.marks.size() < kMaxWalkedFrames;
  });
  walk.marks.shrink_to_fit();
  return walk;
}

// Innermost first: each match shows that the next slot lies in a live frame and may be read.
const FrameMark* first_changed(std::span<const FrameMark> marks) {
  for (const FrameMark& mark : marks)
    if (load(mark.slot) != mark.value) return &mark;
  return nullptr;
}

}  // namespace

// Many stacks share their innermost frames. The place where a remembered walk differs from the stack gives the key of
// the next candidate, so the search takes one step for each fork in the call tree, however many stacks there are.
Walk& WalkCache::walk_from(Caller caller) {
  std::uint64_t key = mix(caller.pc, caller.sp);
  Marks compared;
  for (Entry* found = &entry_for(key); found->rest; found = &entry_for(key)) {
    const FrameMark* changed = first_changed(*found->rest);
    if (changed == nullptr) return found->walk;
    const auto left = static_cast<std::size_t>(std::to_address(found->rest->end()) - changed);
    compared = Marks(found->walk.marks).first(found->walk.marks.size() - left);
    key = mix(key + changed->slot, load(changed->slot));
  }
  return remember(caller, key, compared);
}

[[gnu::noinline]] Walk& WalkCache::remember(Caller caller, std::uint64_t key, Marks compared) {
  Walk walk = unwind(caller);
  if (walk.marks.empty() || walk.checkable < walk.marks.size()) return unrepeatable_ = std::move(walk);
  if (count_ >= kWalksPerThread && walks_in_process.load(std::memory_order_relaxed) >= shared_limit_) {
    forget_all();
    key = mix(caller.pc, caller.sp);
    compared = {};
  }
  if (2 * count_ >= entries_.size()) grow();
  // Where a frame has grown, the true marks part from the compared ones sooner.
  const Marks& rest = *rests_.emplace(std::ranges::mismatch(walk.marks, compared).in1, walk.marks.end()).first;
  ++count_;
  walks_in_process.fetch_add(1, std::memory_order_relaxed);
  return (entry_for(key) = {key, &rest, std::move(walk)}).walk;
}

// The one that has this key, or else a free one.
WalkCache::Entry& WalkCache::entry_for(std::uint64_t key) {
  for (std::uint64_t at = key;; ++at) {
    Entry& entry = entries_[at & (entries_.size() - 1)];
    if (entry.key == key || !entry.rest) return entry;
  }
}

void WalkCache::grow() {
  for (Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
    if (entry.rest) entry_for(entry.key) = std::move(entry);
  }
}

void WalkCache::forget_all() {
  walks_in_process.fetch_sub(std::exchange(count_, 0), std::memory_order_relaxed);
  rests_.clear();
  for (Entry& entry : entries_) entry = {};
}

std::uintptr_t latest_interrupted_pc() {
  std::uintptr_t pc = 0;
  for_each_frame([&](const UnwoundFrame& frame) {
    if (frame.interrupted) pc = frame.pc;
    return !frame.interrupted;
  });
  return pc;
}

void walk_interrupted(RawStack& out, std::uintptr_t interrupted_pc) {
  out.frames[0] = interrupted_pc;
  out.depth = 1;
  bool past_handler = false;
  for_each_frame([&](const UnwoundFrame& frame) {
    if (past_handler)
      out.frames[out.depth++] = frame.interrupted ? frame.pc : frame.pc - 1;
    else
      past_handler = frame.interrupted && frame.pc == interrupted_pc;
    return out.depth < out.frames.size();
  });
}

}  // namespace clsan::report
