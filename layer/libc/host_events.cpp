#include "layer/libc/host_events.h"

#include "layer/checker/checker.h"
#include "layer/libc/heap.h"
#include "report/stacks.h"

namespace clsan::layer {
namespace {

// The filters often say "maybe".
bool really_concerns(Range bytes) {
  if (this_thread.busy) return false;
  const Checker::Lock lock(checker());
  return checker().watcher.concerns(bytes);
}

model::Origin origin_of(const char* function) {
  const Busy busy;
  model::Origin origin{function, 0, 0, next_step()};
  without_exceptions([&] { origin.stack = report::capture_stack(); });
  return origin;
}

void judge(const char* function, Range bytes, model::Touch::Kind kind) {
  model::Touch touch{bytes, kind, {function}, this_thread.callback};
  bool matters = false;
  checker().transact([&](Findings&) { matters = checker().watcher.needs_origin(touch); });
  if (!matters) return;
  touch.origin = origin_of(function);
  checker().transact([&](Findings& out) { checker().watcher.touched(touch, out); });
}

}  // namespace

void memory_ending(Range bytes, Ending how) noexcept {
  static constexpr const char* kNames[] = {"free", "realloc", "munmap", "mremap"};
  // Other allocators change their mappings with their own locks held, which describing a finding would need.
  if (how >= Ending::munmap && heap_hooks() != HeapHooks::complete) return;
  const KeepErrno keep;
  if (!really_concerns(bytes)) return;
  const model::Origin origin = origin_of(kNames[static_cast<int>(how)]);
  checker().transact([&](Findings& out) { checker().watcher.memory_ending(bytes, origin, out); });
}

void pages_taken_over(Range pages) noexcept {
  const KeepErrno keep;
  if (really_concerns(pages)) checker().transact([&](Findings&) { checker().watcher.leave_alone(pages); });
}

struct LibraryAccess::Part {
  Watcher::Loan loan;
  Range bytes;
  std::size_t position;  // among all that the call may use
  Part* next;
};

void LibraryAccess::add_watched(Range bytes) noexcept {
  const KeepErrno keep;
  if (!really_concerns(bytes)) return;
  if (kind_ == Kind::load) judge(function_, bytes, model::Touch::Kind::load);
  checker().transact([&](Findings&) {
    parts_ = std::make_unique<Part>(Part{checker().watcher.lend(bytes, kind_ != Kind::load), bytes, size_, parts_})
                 .release();
  });
}

void LibraryAccess::end() noexcept {
  const KeepErrno keep;
  while (Part* const part = parts_) {
    parts_ = part->next;
    if (stored_ > part->position)
      judge(function_, part->bytes & Range::of(part->bytes.begin, stored_ - part->position), model::Touch::Kind::store);
    checker().transact([&](Findings&) { delete part; });
  }
}

}  // namespace clsan::layer
