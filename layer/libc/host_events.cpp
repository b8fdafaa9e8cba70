#include "layer/libc/host_events.h"

#include "layer/checker/checker.h"
#include "layer/libc/heap.h"
#include "report/stacks.h"

namespace clsan::layer {
namespace {

// The filters often say "maybe". Taking a stack allocates, which a hook should do only when it must.
bool really_concerns(Range bytes) {
  if (this_thread.locked) return false;
  const Checker::Lock lock(checker());
  return checker().watcher.concerns(bytes);
}

}  // namespace

void memory_ending(Range bytes, Ending how) {
  static constexpr const char* kNames[] = {"free", "realloc", "munmap", "mremap"};
  // Other allocators change their mappings with their own locks held, so nothing may be allocated here.
  if (how >= Ending::munmap && heap_hooks() != HeapHooks::complete) return;
  const KeepErrno keep;
  if (!really_concerns(bytes)) return;
  const model::Origin origin{kNames[static_cast<int>(how)], report::capture_stack(), 0, next_step()};
  checker().transact(
      [&](Findings& out) { checker().watcher.memory_ending(bytes, origin, how == Ending::realloc, out); });
}

void pages_taken_over(Range pages) {
  const KeepErrno keep;
  if (heap_hooks() != HeapHooks::complete || !really_concerns(pages)) return;
  checker().transact([&](Findings&) { checker().watcher.leave_alone(pages); });
}

void judge_library_access(const char* function, Range bytes, bool store) {
  const KeepErrno keep;
  if (!really_concerns(bytes)) return;
  const model::Touch touch{bytes,
                           store ? model::Touch::Kind::store : model::Touch::Kind::load,
                           {function, report::capture_stack(), 0, next_step()},
                           this_thread.callback};
  checker().transact([&](Findings& out) { checker().watcher.touched(touch, out); });
}

}  // namespace clsan::layer
