#include "layer/watching/frames.h"

#include <algorithm>

#include "base/budgets.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

bool has_ended(const Frames::Frame& frame, std::uintptr_t stack_pointer) {
  const report::FrameMark& own = frame.marks[0];
  if (*reinterpret_cast<const std::uintptr_t*>(own.slot) != own.value) return true;
  if (stack_pointer <= own.slot || !frame.stack.contains(stack_pointer)) return false;
  // A fibre's stack may be an array in one of the thread's frames, but it has none of them among its callers.
  const std::vector<report::FrameMark> now = report::frames_from(stack_pointer);
  return std::ranges::find_first_of(now, frame.marks, {}, &report::FrameMark::slot, &report::FrameMark::slot) !=
         now.end();
}

}  // namespace

Frames::Handle Frames::follow(Range bytes) {
  constexpr std::size_t kMaxFollowed = 64;
  if (!watch::own_stack().contains(bytes)) return nullptr;
  for (const auto& followed : followed_) {
    if (auto frame = followed.lock(); frame && frame->bytes == bytes) return frame;
  }
  std::vector<report::FrameMark> marks = report::frames_from(bytes.begin);
  if (marks.empty() || followed_.size() >= kMaxFollowed) {
    exceeded(Budget::frames);
    return nullptr;
  }
  auto frame = std::make_shared<Frame>(Frame{watch::thread_id(), watch::own_stack(), std::move(marks), bytes});
  followed_.push_back(frame);
  return frame;
}

std::vector<Range> Frames::ended(std::uintptr_t stack_pointer) {
  std::vector<Range> ended;
  std::erase_if(followed_, [&](const std::weak_ptr<Frame>& followed) {
    const auto frame = followed.lock();
    if (!frame || frame->thread != watch::thread_id()) return !frame;
    if (!has_ended(*frame, stack_pointer)) return false;
    ended.push_back(frame->bytes);
    return true;
  });
  return ended;
}

}  // namespace clsan::layer
