// Waits, queries, user events and event callbacks.
#include <algorithm>

#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/scheduler.h"

namespace fake {
namespace {

using std::size_t;

cl_int wait(cl_uint count, const cl_event* events) {
  if (count == 0 || !events) return CL_INVALID_VALUE;
  if (std::count(events, events + count, nullptr) != 0) return CL_INVALID_EVENT;
  return wait_for({events, count});
}

cl_int get_info(cl_event event, cl_event_info name, size_t room, void* value, size_t* size_ret) {
  if (!event) return CL_INVALID_EVENT;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer.of(poll(event));
    case CL_EVENT_COMMAND_QUEUE: return answer.of(event->queue.get());
    case CL_EVENT_COMMAND_TYPE: return answer.of(event->type);
    case CL_EVENT_CONTEXT: return answer.of(event->context.get());
    case CL_EVENT_REFERENCE_COUNT: return answer.of(event->references.load());
    default: return CL_INVALID_VALUE;
  }
}

cl_event create_user_event(cl_context context, cl_int* status) {
  return context ? made(new _cl_event{.context = context}, status) : not_made(CL_INVALID_CONTEXT, status);
}

cl_int set_user_event(cl_event event, cl_int status) {
  if (!event || event->type != CL_COMMAND_USER) return CL_INVALID_EVENT;
  return status > CL_COMPLETE ? CL_INVALID_VALUE : set_status(event, status);
}

cl_int set_callback(cl_event event, cl_int trigger, void (*notify)(cl_event, cl_int, void*), void* data) {
  if (!event) return CL_INVALID_EVENT;
  if (!notify || trigger < CL_COMPLETE || trigger > CL_SUBMITTED) return CL_INVALID_VALUE;
  add_callback(event, {trigger, notify, data});
  return CL_SUCCESS;
}

}  // namespace

void add_events(cl_icd_dispatch& table) {
  table.clWaitForEvents = wait;
  table.clGetEventInfo = get_info;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event;
  table.clSetEventCallback = set_callback;
  table.clRetainEvent = retain<_cl_event, CL_INVALID_EVENT>;
  table.clReleaseEvent = release<_cl_event, CL_INVALID_EVENT>;
}

}  // namespace fake
