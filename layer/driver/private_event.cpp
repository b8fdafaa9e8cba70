#include "layer/driver/private_event.h"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "layer/driver/call.h"
#include "layer/driver/queries.h"
#include "layer/driver/traits.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

// Marks the calls as clsan's own, wherever they are made.
Call own_call(const cl_icd_dispatch& driver) { return {"clsan", driver, nullptr}; }

cl_int status_of(const cl_icd_dispatch& driver, cl_event event) {
  const Call own = own_call(driver);
  return query<cl_int>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS).value_or(CL_QUEUED);
}

struct Waiting {
  PrivateEventPtr event;
  std::vector<std::function<void(bool)>> work;
  bool is_running = false;
};

// By a key that is never used again, since a callback may come after polling has found its event over.
struct WaitingWork {
  std::mutex mutex;
  std::map<std::uint64_t, Waiting> by_key;
  std::uint64_t last_key = 0;
  bool needs_polling = false;
  bool is_polled = false;
};

WaitingWork& waiting() {
  static auto* const all = new WaitingWork;
  return *all;
}

PrivateEventPtr waiting_event(std::uint64_t key) {
  const std::lock_guard lock(waiting().mutex);
  const auto found = waiting().by_key.find(key);
  return found == waiting().by_key.end() ? nullptr : found->second.event;
}

}  // namespace

cl_int true_status(const cl_icd_dispatch& driver, cl_event event, cl_int told, bool callbacks_hide_failure) {
  return callbacks_hide_failure && told == CL_COMPLETE ? std::min(told, status_of(driver, event)) : told;
}

PrivateEvent::PrivateEvent(cl_event handle, bool callbacks_hide_failure)
    : handle_(handle), driver_(driver()), callbacks_hide_failure_(callbacks_hide_failure) {}

PrivateEvent::~PrivateEvent() {
  const Call own = own_call(driver_);
  driver_.clReleaseEvent(handle_);
}

PrivateEventPtr PrivateEvent::make_user_event(cl_context context) {
  cl_event made = driver().clCreateUserEvent(context, nullptr);
  return made ? std::make_shared<PrivateEvent>(made, false) : nullptr;
}

PrivateEventPtr PrivateEvent::mark_place(cl_command_queue queue, cl_context context, cl_uint count,
                                         const cl_event* waits, bool callbacks_hide_failure, cl_int& status) {
  cl_event marker = nullptr;
  if (const QueueTraits kind = queue_traits(queue); kind.in_order && !kind.always_blocks) {
    status = driver().clEnqueueMarkerWithWaitList(queue, count, count > 0 ? waits : nullptr, &marker);
  } else if (cl_mem nothing = driver().clCreateBuffer(context, CL_MEM_READ_WRITE, 1, nullptr, &status)) {
    // There a real marker overtakes barriers or its wait list on Intel's runtime, and follows all earlier commands on
    // PoCL.
    const char zero = 0;
    status = driver().clEnqueueFillBuffer(queue, nothing, &zero, 1, 0, 1, count, count > 0 ? waits : nullptr, &marker);
    driver().clReleaseMemObject(nothing);
  }
  return status == CL_SUCCESS ? std::make_shared<PrivateEvent>(marker, callbacks_hide_failure) : nullptr;
}

cl_int PrivateEvent::run_to_end(const std::function<cl_int(cl_bool, cl_event*)>& transfer) {
  if (!waits_poll) return transfer(CL_TRUE, nullptr);
  cl_event done = nullptr;
  const cl_int status = transfer(CL_FALSE, &done);
  return status != CL_SUCCESS || PrivateEvent(done, false).wait() ? status : CL_OUT_OF_RESOURCES;
}

void PrivateEvent::set_complete() const {
  const Call own = own_call(driver_);
  driver_.clSetUserEventStatus(handle_, CL_COMPLETE);
}

cl_int PrivateEvent::status() const { return status_of(driver_, handle_); }

cl_context PrivateEvent::context() const {
  const Call own = own_call(driver_);
  return query<cl_context>(driver_.clGetEventInfo, handle_, CL_EVENT_CONTEXT).value_or(nullptr);
}

bool PrivateEvent::wait() const {
  // Not for ever: while the driver's workers are busy, only a waiting thread can run the command.
  if (waits_poll) wait_at_most(std::chrono::seconds(1));
  return wait_for_program();
}

bool PrivateEvent::wait_for_program() const {
  const Call own = own_call(driver_);
  const cl_int now = status();
  return now <= CL_COMPLETE ? now == CL_COMPLETE : driver_.clWaitForEvents(1, &handle_) == CL_SUCCESS;
}

// Polls, since a driver may take its time over a callback. The pauses add a sixteenth to the wait at most.
bool PrivateEvent::wait_at_most(std::chrono::seconds limit) const {
  constexpr std::chrono::microseconds kTooShortToSleep{200};
  flush();
  const auto start = std::chrono::steady_clock::now();
  while (status() > CL_COMPLETE) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > limit) return false;
    if (waited < kTooShortToSleep)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(waited / 16);
  }
  return true;
}

void PrivateEvent::flush() const {
  const Call own = own_call(driver_);
  if (const auto queue = query<cl_command_queue>(driver_.clGetEventInfo, handle_, CL_EVENT_COMMAND_QUEUE))
    driver_.clFlush(*queue);
}

void PrivateEvent::finish(std::uint64_t key, bool succeeded) {
  std::unique_lock lock(waiting().mutex);
  const auto entry = waiting().by_key.find(key);
  if (entry == waiting().by_key.end()) return;
  // The entry stays while its work runs, which may be inside a callback that must not call the driver again.
  while (!entry->second.work.empty() && !std::exchange(entry->second.is_running, true)) {
    auto work = std::exchange(entry->second.work, {});
    lock.unlock();
    for (const auto& each : work) each(succeeded);
    work.clear();
    lock.lock();
    entry->second.is_running = false;
  }
  if (entry->second.is_running) return;
  const auto over = waiting().by_key.extract(entry);
  lock.unlock();
}

void PrivateEvent::when_over(std::function<void(bool)> work) {
  std::uint64_t key = 0;
  {
    const std::lock_guard lock(waiting().mutex);
    if (const auto found = waiting().by_key.find(key_); found != waiting().by_key.end())
      return found->second.work.push_back(std::move(work));
    key = key_ = ++waiting().last_key;
    Waiting& entry = waiting().by_key[key];
    entry.event = shared_from_this();
    entry.work.push_back(std::move(work));
  }

  const Call own = own_call(driver_);
  if (const cl_int now = status(); now <= CL_COMPLETE) return finish(key, now == CL_COMPLETE);
  // rusticl completes no command of a batch while another of that batch waits, so the batch must end here.
  flush();
  const auto run = [](cl_event, cl_int status, void* erased) {
    if (const PrivateEventPtr event = waiting_event(address_of(erased)))
      finish(address_of(erased),
             true_status(event->driver_, event->handle_, status, event->callbacks_hide_failure_) == CL_COMPLETE);
  };
  if (driver_.clSetEventCallback(handle_, CL_COMPLETE, run, reinterpret_cast<void*>(key)) != CL_SUCCESS)
    finish(key, wait());
  poll_if_needed();
}

void PrivateEvent::expect_silent_failures() {
  {
    const std::lock_guard lock(waiting().mutex);
    waiting().needs_polling = true;
  }
  poll_if_needed();
}

void PrivateEvent::poll_if_needed() {
  const auto poll = [](void*) -> void* {
    for (std::uint64_t key = 0;;) {
      std::unique_lock lock(waiting().mutex);
      if (waiting().by_key.empty()) {
        waiting().is_polled = false;
        return nullptr;
      }
      const auto next = waiting().by_key.upper_bound(key);
      const PrivateEventPtr event = next == waiting().by_key.end() ? nullptr : next->second.event;
      key = event ? next->first : 0;
      lock.unlock();
      if (!event) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      if (event && event->status() < CL_COMPLETE) finish(key, false);
    }
  };
  const std::lock_guard lock(waiting().mutex);
  if (waiting().needs_polling && !waiting().is_polled && !waiting().by_key.empty())
    waiting().is_polled = watch::start_thread(poll);
}

void PrivateEvent::bar_queue_until(const PrivateEvent& other) const {
  const Call own = own_call(driver_);
  const auto queue = query<cl_command_queue>(driver_.clGetEventInfo, handle_, CL_EVENT_COMMAND_QUEUE);
  if (!queue) return;
  // Where commands may overtake each other, a barrier could hold back the very one that this event waits for.
  const auto properties =
      query<cl_command_queue_properties>(driver_.clGetCommandQueueInfo, *queue, CL_QUEUE_PROPERTIES);
  if (properties && !(*properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
    driver_.clEnqueueBarrierWithWaitList(*queue, 1, &other.handle_, nullptr);
}

}  // namespace clsan::layer
