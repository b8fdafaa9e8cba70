// Does the program wait for the callback of a command that it has not flushed? Most drivers run that callback at once,
// before a correct program has come to its clFlush, so only a trial can tell. Once for each call site, clsan acts as a
// driver that waits for the flush, and keeps the callback to itself. If the program falls idle, and comes to life again
// as soon as it gets the callback after all, it was waiting.
//
// None of this may run under the checker's lock.
#pragma once

#include <atomic>
#include <functional>

#include "layer/driver/opencl.h"
#include "model/origin.h"

namespace clsan::layer::flush_trial {

inline constinit std::atomic<bool> is_on;

// A callback for CL_COMPLETE, of a command that the program has not waited for.
struct Subject {
  cl_event event;
  model::Origin enqueued;
  model::Origin registered;
  bool unflushed;
  std::function<void()> register_it;  // with the driver of the running call
};

// True if the trial has taken it, and will register it later on a thread of its own.
bool take(const Subject& subject);

// The driver gets the callbacks now, if a trial holds any.
void call_off();

// While it is on: at the start of each call, and at the start and the end of a callback that it took.
void note_call();
void note_callback();

}  // namespace clsan::layer::flush_trial
