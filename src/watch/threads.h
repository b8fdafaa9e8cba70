#pragma once

#include <pthread.h>

#include <cstdint>

#include "base/range.h"
#include "watch/areas.h"

namespace clsan::watch {

int thread_id();
void forget_thread_id_after_fork();

// The calling thread's stack. Its first call uses the program's allocator.
Range own_stack();

// Whether the area may be some thread's or fibre's stack. No handler can run on a guarded stack.
bool may_be_stack(const Area& area);

// A detached one, which takes none of the program's signals. It must end when it has nothing to do, or it would keep
// alive a process whose own threads have all ended.
bool start_thread(void* (*body)(void*));

// Work that holds a lock must not end at one of libc's cancellation points.
class CancellationDisabled {
 public:
  CancellationDisabled() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old_); }
  CancellationDisabled(const CancellationDisabled&) = delete;
  ~CancellationDisabled() { pthread_setcancelstate(old_, nullptr); }

 private:
  int old_ = 0;
};

}  // namespace clsan::watch
