#include "layer/kernels/setters.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "layer/driver/call.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

// Threads that set arguments and never launch would add to the list without end.
constexpr std::size_t kMostReplaced = 64;

// One that has ended has handed the kernel back.
bool has_ended(int thread) {
  const KeepErrno keep;
  if (tgkill(getpid(), thread, 0) != 0) return true;
  // A thread can be joined a little before it is gone, but not before the kernel has dropped its list of mutexes.
  void* list = nullptr;
  std::size_t size = 0;
  return syscall(SYS_get_robust_list, thread, &list, &size) == 0 ? list == nullptr : errno == ESRCH;
}

}  // namespace

bool Setters::enter() {
  const std::lock_guard lock(mutex_);
  return inside_++ == 0;
}

void Setters::leave(std::size_t index, std::optional<std::size_t> value) {
  const int thread = watch::thread_id();
  std::unique_lock lock(mutex_);
  --inside_;
  if (!value || index >= slots_.size()) return;
  std::erase_if(replaced_, [&](const Replaced& lost) { return lost.thread == thread && lost.index == index; });
  const Slot old = std::exchange(slots_[index], {thread, *value});
  if (old.thread == 0 || old.thread == thread || old.value == *value) return;
  lock.unlock();
  const model::Origin& origin = this_origin();
  lock.lock();
  if (replaced_.size() == kMostReplaced) replaced_.erase(replaced_.begin());
  replaced_.push_back({old.thread, index, old.value, origin, thread});
}

std::optional<Setters::Replaced> Setters::launch() {
  const int thread = watch::thread_id();
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) slot.thread = 0;
  std::optional<Replaced> lacking;
  std::erase_if(replaced_, [&](const Replaced& lost) {
    if (lost.thread == thread && slots_[lost.index].value != lost.value && !has_ended(lost.by_thread)) lacking = lost;
    return lost.thread == thread;
  });
  return lacking;
}

}  // namespace clsan::layer
