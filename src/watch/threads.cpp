#include "watch/threads.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "watch/signals.h"

namespace clsan::watch {
namespace {

thread_local int cached_id;
thread_local Range cached_stack;

}  // namespace

int thread_id() {
  if (cached_id == 0) cached_id = gettid();
  return cached_id;
}

void forget_thread_id_after_fork() { cached_id = 0; }

Range own_stack() {
  pthread_attr_t attributes;
  if (cached_stack.empty() && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    cached_stack = Range::of(low, size);
  }
  return cached_stack;
}

bool may_be_stack(const Area& area) {
  // The kernel puts these random bytes on the main thread's stack.
  if (area.range.contains(getauxval(AT_RANDOM))) return true;
  if (!area.anonymous || area.shared) return false;
  constexpr std::size_t kLargestStackGuard = 1 << 20;
  const std::optional<Area> below = area_at(area.range.begin - 1);
  return below && !below->readable && below->range.size() <= kLargestStackGuard;
}

bool start_thread(void* (*body)(void*)) {
  const SignalsBlocked inherited;
  pthread_t thread;
  return pthread_create(&thread, nullptr, body, nullptr) == 0 && pthread_detach(thread) == 0;
}

}  // namespace clsan::watch
