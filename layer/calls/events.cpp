// Events: their references, user events, status queries and callbacks.
#include "layer/calls/intercepts.h"
#include "layer/calls/references.h"
#include "layer/command/holds.h"
#include "layer/driver/queries.h"
#include "layer/watching/faults.h"

namespace clsan::layer {
namespace {

using model::Command;
using Notify = void (*)(cl_event, cl_int, void*);

cl_event create_user_event(cl_context context, cl_int* status) {
  cl_event handle = driver().clCreateUserEvent(context, status);
  if (!handle) return nullptr;
  const auto gate = std::make_shared<Command>();
  gate->kind = Command::Kind::user_event;
  gate->origin = this_origin();
  checker().transact([&](Findings&) {
    checker().model.order.add_gate(gate);
    checker().model.add_event(handle, gate)->context = context;
  });
  return handle;
}

// The model goes first: commands start, and their callbacks run, before the driver returns.
cl_int set_user_event_status(cl_event handle, cl_int status) {
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    checker().watcher.calling(origin, this_call().stack_pointer(), out);
    const auto event = live(checker().model.events, handle, origin, out);
    if (!event || !event->user || !event->command || status > CL_COMPLETE) return;
    checker().open_gate(model::CommandPtr(event->command), status < 0, out);
  });
  const cl_int result = driver().clSetUserEventStatus(handle, status);
  if (result == CL_SUCCESS && status < 0) PrivateEvent::expect_silent_failures();
  return result;
}

cl_int retain_event(cl_event event) {
  count_retain(checker().model.events, event, [](model::Event&) {});
  return driver().clRetainEvent(event);
}

cl_int release_event(cl_event handle) {
  count_release(checker().model.events, handle,
                [](model::Event& event, Findings& out) { rules::check_last_release(event, event.released, out); });
  return driver().clReleaseEvent(handle);
}

// Needs the lock.
bool is_unflushed(const model::Event& event) {
  const model::CommandPtr& command = event.command;
  return command && event.queue && event.queue->flushed_through < command->id() && !command->gated() &&
         !command->uncertain();
}

void note_poll(model::Event& event, cl_int status) {
  // Another thread may flush at any time.
  if (checker().threads > 1) return;
  if (const Checker::Lock lock(checker()); !is_unflushed(event)) return;
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    if (event.polls.stack != origin.stack || event.polls.commands_before != checker().commands)
      event.polls = {origin.stack, 0, checker().commands};
    ++event.polls.count;
    rules::check_polls(event, status == CL_COMPLETE, origin, out);
  });
}

void note_status(const model::Event& event, cl_int status) {
  if (status > CL_COMPLETE) return;
  model::Nodes nodes;
  checker().transact([&](Findings&) {
    if (event.command && !event.user) nodes = {event.command};
  });
  if (nodes.empty()) return;
  if (status == CL_COMPLETE) confirm_complete(nodes);
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    if (status < 0) return checker().excuse(model::Order::pending_ancestry(nodes));
    checker().watcher.calling(origin, this_call().stack_pointer(), out);
    checker().watcher.polled().note(nodes, origin);
    checker().complete(nodes, out);
    checker().watcher.polled().watch();
  });
}

cl_int get_event_info(cl_event handle, cl_event_info name, std::size_t size, void* value, std::size_t* size_ret) {
  const auto event = check_use(checker().model.events, handle);
  const cl_int result = driver().clGetEventInfo(handle, name, size, value, size_ret);
  if (result != CL_SUCCESS || !value || !event) return result;
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS) {
    note_poll(*event, answer_in<cl_int>(value));
    note_status(*event, answer_in<cl_int>(value));
  }
  if (name == CL_EVENT_COMMAND_QUEUE) lend(checker().model.queues, answer_in<void*>(value));
  if (name == CL_EVENT_REFERENCE_COUNT) {
    const auto count = answer_in<cl_uint>(value);
    bool one_is_ours = false;
    checker().transact([&](Findings&) { one_is_ours = event->shared_with_clsan && event->command; });
    if (one_is_ours && count > 1) set_answer(value, count - 1);
  }
  return result;
}

cl_int get_profiling_info(cl_event handle, cl_profiling_info name, std::size_t size, void* value,
                          std::size_t* size_ret) {
  const auto event = check_use(checker().model.events, handle);
  const cl_int result = driver().clGetEventProfilingInfo(handle, name, size, value, size_ret);
  if (result != CL_SUCCESS || !event) return result;
  {
    // This may be the event's own callback, during which rusticl holds its lock.
    const Checker::Lock lock(checker());
    if (!event->command) return result;
  }
  // Success should mean that the command is complete, but memory is moved on that word, so it is checked.
  note_status(*event,
              query<cl_int>(driver().clGetEventInfo, handle, CL_EVENT_COMMAND_EXECUTION_STATUS).value_or(CL_QUEUED));
  return result;
}

struct Callback {
  Notify notify;
  void* data;
  model::Origin registered;
  std::shared_ptr<model::Event> event;
  const cl_icd_dispatch& next;

  bool status_may_hide_failure = false;
  bool was_on_trial = false;

  void end() const {
    --checker().callbacks;
    checker().transact([&](Findings&) {
      if (event) --event->loans;
    });
  }
};

void run_callback(cl_event handle, cl_int status, void* erased) {
  const std::unique_ptr<Callback> callback(static_cast<Callback*>(erased));
  const model::Event* const event = callback->event.get();
  const cl_int actual = true_status(callback->next, handle, status, callback->status_may_hide_failure);
  const InCallback in_callback(&callback->registered);
  checker().transact([&](Findings& out) {
    if (!event || !event->command || event->user) return;
    const model::Nodes nodes{event->command};
    if (actual < 0) {
      checker().watcher.failed(*event->command);
      checker().excuse(model::Order::pending_ancestry(nodes));
    }
    if (actual == CL_COMPLETE) checker().complete(nodes, out);
    if (actual == CL_RUNNING) checker().passed(event->command->predecessors(), out);
  });
  if (callback->was_on_trial) flush_trial::note_callback();
  if (gets_turn(nullptr, callback->registered.stack)) arch::start_stepping();
  callback->notify(handle, status, callback->data);
  if (callback->was_on_trial) flush_trial::note_callback();
  callback->end();
}

// The program has been told that it is set, so if the driver refuses, this thread does the driver's part.
void register_late(cl_event handle, Callback* callback) {
  callback->was_on_trial = true;
  if (driver().clSetEventCallback(handle, CL_COMPLETE, run_callback, callback) == CL_SUCCESS) return;
  run_callback(handle, driver().clWaitForEvents(1, &handle), callback);
}

cl_int set_event_callback(cl_event handle, cl_int trigger, Notify notify, void* data) {
  if (!notify) return driver().clSetEventCallback(handle, trigger, notify, data);
  auto* const callback = new Callback{notify, data, this_origin(), nullptr, driver()};
  ++checker().callbacks;
  PrivateEventPtr own;
  std::optional<flush_trial::Subject> subject;
  checker().transact([&](Findings& out) {
    callback->event = live(checker().model.events, handle, callback->registered, out);
    if (!callback->event) return;
    ++callback->event->loans;
    if (const auto& queue = callback->event->queue)
      callback->status_may_hide_failure = checker().traits_of(queue->context).is_pocl;
    if (trigger != CL_COMPLETE && callback->event->command) own = Watcher::event_of(*callback->event->command);
    if (trigger != CL_COMPLETE || !callback->event->command) return;
    const model::Event& event = *callback->event;
    checker().model.note_callback(event.command, callback->registered);
    if (event.user || event.command->gated() || !checker().model.complete_picture) return;
    subject = {handle, event.created, callback->registered, is_unflushed(event),
               [=] { register_late(handle, callback); }};
  });
  // The callback may enqueue a command that has to wait for this one's data, and rusticl holds the event's lock then.
  if (own) own->when_over([](bool) {});
  if (subject && flush_trial::take(*subject)) return CL_SUCCESS;
  flush_trial::call_off();
  const cl_int result = driver().clSetEventCallback(handle, trigger, run_callback, callback);
  if (result != CL_SUCCESS) {
    callback->end();
    delete callback;
  }
  return result;
}

// Its handle may be one that a released event had.
cl_event forget_older(cl_event handle) {
  checker().transact([&](Findings&) { checker().model.events.remove(handle); });
  return handle;
}

cl_event create_event_from_gl(cl_context context, cl_GLsync sync, cl_int* status) {
  return forget_older(driver().clCreateEventFromGLsyncKHR(context, sync, status));
}

cl_event create_event_from_egl(cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display, cl_int* status) {
  return forget_older(driver().clCreateEventFromEGLSyncKHR(context, sync, display, status));
}

}  // namespace

void intercept_events(cl_icd_dispatch& table) {
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event_status;
  table.clRetainEvent = retain_event;
  table.clReleaseEvent = release_event;
  table.clGetEventInfo = get_event_info;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clSetEventCallback = set_event_callback;
  table.clCreateEventFromGLsyncKHR = create_event_from_gl;
  table.clCreateEventFromEGLSyncKHR = create_event_from_egl;
}

}  // namespace clsan::layer
