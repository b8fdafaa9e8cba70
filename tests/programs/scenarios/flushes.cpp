// Waits that do not flush: polling, and waiting for a callback.
#include "support/scenario.h"

namespace {

void start_slow_command(const Device& cl, Event& done) {
  cl.start_native([](void*) { usleep(200'000); }, nullptr, {.done = &done});
}

}  // namespace

SCENARIO(polled_without_a_flush) {
  Event done;
  start_slow_command(cl, done);
  for (int round = 0; round < 200 && done.status() != CL_COMPLETE; ++round) usleep(1000);  // warning: missing-flush
  cl.finish();
}

SCENARIO(polled_after_a_flush) {
  Event done;
  start_slow_command(cl, done);
  CHECK_CL(clFlush(cl.queue));
  while (done.status() != CL_COMPLETE) usleep(1000);
}

SCENARIO(callback_of_a_flushed_command_beside_one_that_is_not) {
  Event flushed;
  Event later;
  cl.start_fill(cl.buffer(0), 1, {.done = &flushed});
  CHECK_CL(clFlush(cl.queue));
  cl.start_fill(cl.buffer(0), 1, {.done = &later});
  const Callback of_later(later, [] {});
  const Callback of_flushed(flushed, [] {});
  of_flushed.wait();
  cl.finish();
}

SCENARIO(status_glanced_at_between_commands) {
  Event done;
  start_slow_command(cl, done);
  for (int round = 0; round < 200 && done.status() != CL_COMPLETE; ++round) {
    cl.marker({});
    usleep(1000);
  }
  cl.finish();
}

SCENARIO(callback_awaited_without_a_flush) {
  Event filled;
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});  // warning: missing-flush, says "callback"
  Callback(filled, [] {}).wait();
  cl.finish();
}

SCENARIO(callback_awaited_without_a_flush_before_the_exit) {
  cl_event marked = nullptr;
  clEnqueueMarkerWithWaitList(cl.queue, 0, nullptr, &marked);  // warning: missing-flush
  const Callback callback(marked, [] {});
  CHECK_CL(clReleaseEvent(marked));
}

SCENARIO(callback_awaited_after_a_late_flush) {
  Event filled;
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});
  const Callback callback(filled, [] {});
  usleep(200'000);
  CHECK_CL(clFlush(cl.queue));
  callback.wait();
  cl.finish();
}

SCENARIO(callback_set_long_before_the_finish) {
  Event filled;
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});
  const Callback callback(filled, [] {});
  usleep(2'200'000);
  cl.finish();
}

SCENARIO(callback_needs_a_lock_that_is_held_over_the_flush) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  Event filled;
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});
  const Callback callback(filled, [] {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  });
  pthread_mutex_lock(&mutex);
  usleep(20'000);
  CHECK_CL(clFlush(cl.queue));
  pthread_mutex_unlock(&mutex);
}

SCENARIO(awaited_queue_is_flushed_later_by_its_own_thread) {
  cl_mem buffer = cl.buffer(0);
  Event filled;
  Latch enqueued;
  const auto produce = [&] {
    cl.start_fill(buffer, 1, {.done = &filled});
    enqueued.set();
    usleep(200'000);
    CHECK_CL(clFlush(cl.queue));
  };
  const Thread producer(produce);
  enqueued.wait();
  int* results = heap_ints(0);
  cl.read(buffer, results, {.on = cl.new_queue(), .after = filled});
  CHECK(all_equal(results, 1));
}
