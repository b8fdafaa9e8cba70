#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "layer/driver/opencl.h"

namespace clsan::layer {

// clsan's own reference to an event. What it learns through one adds no edge to the model.
// All of this calls the driver, the destructor too, and so must not run under the checker's lock.
class PrivateEvent : public std::enable_shared_from_this<PrivateEvent> {
 public:
  // Takes over one reference, from the driver of the running call.
  PrivateEvent(cl_event handle, bool callbacks_hide_failure);
  PrivateEvent(const PrivateEvent&) = delete;
  ~PrivateEvent();

  // Null if the driver makes none.
  static std::shared_ptr<PrivateEvent> make_user_event(cl_context context);
  void set_complete() const;
  // An event that completes where a command with this wait list would start. Null, with `status`, if there is none.
  static std::shared_ptr<PrivateEvent> mark_place(cl_command_queue queue, cl_context context, cl_uint count,
                                                  const cl_event* waits, bool callbacks_hide_failure, cl_int& status);

  // Intel's CPU runtime runs other queues' work inside a wait. While threads wait on an out-of-order queue, one more
  // wait on any queue can deadlock it. Where that is possible, this is set, and clsan polls first.
  static inline constinit std::atomic<bool> waits_poll = false;
  // For a transfer of clsan's own, which is given its blocking flag and the place for its event.
  static cl_int run_to_end(const std::function<cl_int(cl_bool, cl_event*)>& transfer);

  cl_event handle() const { return handle_; }
  cl_int status() const;
  // False if the command has failed.
  bool wait() const;
  // The same, in place of a wait that the program has asked the driver for.
  bool wait_for_program() const;
  // False if the command is not over by then.
  bool wait_at_most(std::chrono::seconds limit) const;
  // Runs `work(succeeded)` once: now if the command is over, else on another thread. Only the first use calls the
  // driver.
  void when_over(std::function<void(bool)> work);
  // PoCL and rusticl run no callback for a command that fails with a user event. So from now on, a thread polls the
  // events that have work waiting, for as long as there are any.
  static void expect_silent_failures();
  // Holds back what the event's queue is given from now on.
  void bar_queue_until(const PrivateEvent& other) const;
  cl_context context() const;

 private:
  void flush() const;
  static void finish(std::uint64_t key, bool succeeded);
  static void poll_if_needed();

  std::uint64_t key_ = 0;  // of its waiting work
  cl_event handle_;
  const cl_icd_dispatch& driver_;
  bool callbacks_hide_failure_;
};

using PrivateEventPtr = std::shared_ptr<PrivateEvent>;

// For a callback on CL_COMPLETE. PoCL passes the status that was asked for, also for a command that has failed. Others
// must not be asked: rusticl holds the event's lock during the callback.
cl_int true_status(const cl_icd_dispatch& driver, cl_event event, cl_int told, bool callbacks_hide_failure);

}  // namespace clsan::layer
