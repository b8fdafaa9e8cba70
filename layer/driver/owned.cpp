#include "layer/driver/owned.h"

#include <atomic>
#include <functional>

#include "layer/driver/call.h"

namespace clsan::layer {
namespace {

struct Release {
  std::function<void()> run;
  Release* next = nullptr;
};

constinit std::atomic<Release*> dropped;

template <class Handle>
Owned<Handle> own_with(Handle handle, cl_int (*function)(Handle)) {
  if (!handle) return nullptr;
  auto* const release = new Release{[=] { function(handle); }};
  const auto drop = [release](Handle) {
    release->next = dropped;
    while (!dropped.compare_exchange_weak(release->next, release)) {
    }
  };
  return {handle, drop};
}

}  // namespace

Owned<cl_command_queue> own(cl_command_queue handle) { return own_with(handle, driver().clReleaseCommandQueue); }
Owned<cl_kernel> own(cl_kernel handle) { return own_with(handle, driver().clReleaseKernel); }
Owned<cl_mem> own(cl_mem handle) { return own_with(handle, driver().clReleaseMemObject); }
Owned<cl_program> own(cl_program handle) { return own_with(handle, driver().clReleaseProgram); }

ReleaseDropped::~ReleaseDropped() {
  // The release of a queue may block.
  if (!dropped.load(std::memory_order_relaxed) || this_thread.in_callback) return;
  const KeepErrno keep;
  for (Release* next = dropped.exchange(nullptr); next;) {
    const std::unique_ptr<Release> release(next);
    next = release->next;
    release->run();
  }
}

}  // namespace clsan::layer
