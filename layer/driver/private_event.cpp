#include "layer/driver/private_event.h"

#include "layer/driver/call.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

// Marks the calls as clsan's own, wherever they are made.
Call own_call(const cl_icd_dispatch& driver) { return {"clsan", driver, nullptr}; }

cl_int status_of(const cl_icd_dispatch& driver, cl_event event) {
  const Call own = own_call(driver);
  return query<cl_int>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS).value_or(CL_QUEUED);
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
  const Call own = own_call(driver_);
  const cl_int now = status();
  return now <= CL_COMPLETE ? now == CL_COMPLETE : driver_.clWaitForEvents(1, &handle_) == CL_SUCCESS;
}

void PrivateEvent::when_over(std::function<void(bool)> work) const {
  struct Job {
    std::function<void(bool)> work;
    const cl_icd_dispatch& driver;
    bool callbacks_hide_failure;
  };
  const auto run = [](cl_event event, cl_int status, void* erased) {
    const std::unique_ptr<Job> job(static_cast<Job*>(erased));
    job->work(true_status(job->driver, event, status, job->callbacks_hide_failure) == CL_COMPLETE);
  };

  const Call own = own_call(driver_);
  if (const cl_int now = status(); now <= CL_COMPLETE) return work(now == CL_COMPLETE);
  // rusticl completes no command of a batch while another of that batch waits, so the batch must end here.
  if (const auto queue = query<cl_command_queue>(driver_.clGetEventInfo, handle_, CL_EVENT_COMMAND_QUEUE))
    driver_.clFlush(*queue);
  auto* const job = new Job{std::move(work), driver_, callbacks_hide_failure_};
  if (driver_.clSetEventCallback(handle_, CL_COMPLETE, run, job) != CL_SUCCESS)
    std::unique_ptr<Job>(job)->work(wait());
}

void PrivateEvent::bar_queue_until(const PrivateEvent& other) const {
  const Call own = own_call(driver_);
  const auto queue = query<cl_command_queue>(driver_.clGetEventInfo, handle_, CL_EVENT_COMMAND_QUEUE);
  if (!queue) return;
  // Where commands may overtake each other, a barrier could hold back the very one that this event waits for.
  const auto properties = query<cl_command_queue_properties>(driver_.clGetCommandQueueInfo, *queue, CL_QUEUE_PROPERTIES);
  if (properties && !(*properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
    driver_.clEnqueueBarrierWithWaitList(*queue, 1, &other.handle_, nullptr);
}

}  // namespace clsan::layer
