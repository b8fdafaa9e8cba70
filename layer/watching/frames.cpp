#include "layer/watching/frames.h"

#include "base/budgets.h"
#include "watch/threads.h"

namespace clsan::layer {

Frames::Handle Frames::follow(Range bytes) {
  constexpr std::size_t kMaxFollowed = 64;
  if (!watch::own_stack().contains(bytes)) return nullptr;
  for (const auto& followed : followed_) {
    if (auto frame = followed.lock(); frame && frame->bytes == bytes) return frame;
  }
  const std::optional<report::FrameMark> mark = report::frame_holding(bytes.begin);
  if (!mark || followed_.size() >= kMaxFollowed) {
    exceeded(Budget::frames);
    return nullptr;
  }
  auto frame = std::make_shared<Frame>(Frame{watch::thread_id(), watch::own_stack(), *mark, bytes});
  followed_.push_back(frame);
  return frame;
}

std::vector<Range> Frames::ended(std::uintptr_t stack_pointer) {
  std::vector<Range> ended;
  std::erase_if(followed_, [&](const std::weak_ptr<Frame>& followed) {
    const auto frame = followed.lock();
    if (!frame || frame->thread != watch::thread_id()) return !frame;
    // A fibre's stack pointer says nothing of the thread's own frames.
    const bool popped = stack_pointer > frame->mark.slot && frame->stack.contains(stack_pointer);
    if (!popped && *reinterpret_cast<const std::uintptr_t*>(frame->mark.slot) == frame->mark.value) return false;
    ended.push_back(frame->bytes);
    return true;
  });
  return ended;
}

}  // namespace clsan::layer
