#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace clsan::report {

// Lets a signal handler see that it has interrupted the holder, and must not wait for it.
class OwnedMutex {
 public:
  void lock() {
    mutex_.lock();
    holder_.store(pthread_self(), std::memory_order_relaxed);
  }
  void unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }
  bool is_held_by_this_thread() const { return holder_.load(std::memory_order_relaxed) == pthread_self(); }

 private:
  std::mutex mutex_;
  std::atomic<pthread_t> holder_{};
};

}  // namespace clsan::report
