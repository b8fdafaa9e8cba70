// The calls with which the program flushes, waits, polls, or holds commands back itself.
#include <unordered_set>

#include "layer/driver/harsh/delay.h"
#include "layer/driver/harsh/enqueue.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

using Notify = void (*)(cl_event, cl_int, void*);

cl_int flush_queue(cl_command_queue queue) {
  model::Nodes observed;
  {
    const Lock lock;
    observed = flush(queue);
  }
  start(std::move(observed));
  return driver().clFlush(queue);
}

// A command that fails can end before those that it follows.
void await_all(model::Nodes nodes) {
  std::unordered_set<const model::Node*> seen;
  model::Nodes over;
  while (!nodes.empty()) {
    const model::NodePtr node = std::move(nodes.back());
    nodes.pop_back();
    if (!seen.insert(node.get()).second) continue;
    over.push_back(node);
    if (const PrivateEventPtr event = event_of(node); event && event->wait_for_program()) continue;
    const Lock lock;
    std::ranges::copy(node->predecessors(), std::back_inserter(nodes));
  }
  completed(over);
}

// The real clFinish could also wait for a command that is enqueued, and held, in the meantime.
cl_int finish(cl_command_queue queue) {
  if (const cl_int status = driver().clFlush(queue); status != CL_SUCCESS) return status;
  bool needs_marker = false;
  {
    const Lock lock;
    needs_marker = state().has_unseen_commands;
  }
  if (needs_marker) {
    Enqueue marker(queue, 0, nullptr, nullptr);
    marker.may_be_held = false;
    marker.fence = model::Fence::marker;
    marker.run([&](cl_uint, const cl_event*, cl_event* done) { return driver().clEnqueueMarker(queue, done); });
  }
  model::Nodes all;
  {
    const Lock lock;
    flush(queue);
    if (const auto found = state().queues.find(queue); found != state().queues.end())
      all = found->second->lane.frontier;
  }
  start(all);
  await_all(std::move(all));
  return CL_SUCCESS;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  model::Nodes awaited;
  model::Nodes flushed;
  for (cl_uint index = 0; events && index < count; ++index) {
    const auto queue = query<cl_command_queue>(driver().clGetEventInfo, events[index], CL_EVENT_COMMAND_QUEUE);
    const Lock lock;
    if (CommandPtr command = command_of(events[index]); command && command->queue)
      awaited.push_back(std::move(command));
    std::ranges::move(flush(queue.value_or(nullptr)), std::back_inserter(flushed));
  }
  start(awaited, std::move(flushed));
  const cl_int status = driver().clWaitForEvents(count, events);
  if (status == CL_SUCCESS) completed(awaited);
  if (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return status;
  for (const model::NodePtr& node : awaited) {
    if (const PrivateEventPtr event = event_of(node); event && event->status() == CL_COMPLETE) completed({node});
  }
  return status;
}

// The answer has been given first, so that it does not depend on how soon the command runs.
void polled(cl_event event, bool is_complete) {
  CommandPtr command;
  model::Nodes flushed;
  {
    const Lock lock;
    command = command_of(event);
    flushed = observe(command);
  }
  start(std::move(flushed));
  if (command && is_complete) completed({command});
}

cl_int get_event_info(cl_event event, cl_event_info name, std::size_t size, void* value, std::size_t* size_ret) {
  const cl_int result = driver().clGetEventInfo(event, name, size, value, size_ret);
  if (result != CL_SUCCESS || !value) return result;
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS) polled(event, answer_in<cl_int>(value) == CL_COMPLETE);
  if (name == CL_EVENT_REFERENCE_COUNT && answer_in<cl_uint>(value) > 1) {
    const Lock lock;
    if (const CommandPtr command = command_of(event); command && command->event)
      set_answer(value, answer_in<cl_uint>(value) - 1);
  }
  return result;
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t size, void* value,
                          std::size_t* size_ret) {
  const cl_int result = driver().clGetEventProfilingInfo(event, name, size, value, size_ret);
  // rusticl holds the lock of an event during its callback.
  polled(event, !this_thread.in_callback &&
                    query<cl_int>(driver().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE);
  return result;
}

struct Callback {
  Notify notify;
  void* data;
  CommandPtr command;
  bool status_may_hide_failure;

  static void run(cl_event event, cl_int status, void* erased) {
    const std::unique_ptr<Callback> callback(static_cast<Callback*>(erased));
    without_exceptions([&] {
      const Call own = real_call();
      const cl_int actual = true_status(driver(), event, status, callback->status_may_hide_failure);
      if (actual == CL_RUNNING) running(callback->command);
      if (actual == CL_COMPLETE) completed_in_callback(callback->command);
    });
    callback->notify(event, status, callback->data);
  }
};

cl_int set_event_callback(cl_event event, cl_int trigger, Notify notify, void* data) {
  std::unique_ptr<Callback> callback;
  model::Nodes flushed;
  {
    const Lock lock;
    const CommandPtr command = command_of(event);
    flushed = observe(command);
    if (notify && trigger <= CL_RUNNING && command && command->queue)
      callback = std::make_unique<Callback>(Callback{notify, data, command, command->queue->is_pocl});
  }
  const cl_int result = callback ? driver().clSetEventCallback(event, trigger, Callback::run, callback.get())
                                 : driver().clSetEventCallback(event, trigger, notify, data);
  if (result == CL_SUCCESS) std::ignore = callback.release();
  start(std::move(flushed));
  return result;
}

cl_event create_user_event(cl_context context, cl_int* status) {
  cl_event made = driver().clCreateUserEvent(context, status);
  if (!made) return nullptr;
  const auto event = std::make_shared<Command>();
  const Lock lock;
  state().order.add_gate(event);
  state().commands[made] = event;
  return made;
}

cl_int set_user_event_status(cl_event event, cl_int status) {
  {
    const Lock lock;
    if (const CommandPtr command = command_of(event); command && !command->queue && status <= CL_COMPLETE) {
      state().order.open_gate(command);
      state().commands.erase(event);
    }
  }
  // Not every driver survives a user event that is set for a command that has failed.
  if (status < 0) start_all();
  const cl_int result = driver().clSetUserEventStatus(event, status);
  if (result == CL_SUCCESS && status < 0) PrivateEvent::expect_silent_failures();
  return result;
}

template <auto function, class... Args>
cl_event create_foreign_event(Args... args) {
  {
    const Lock lock;
    state().has_unseen_commands = true;
  }
  return (driver().*function)(args...);
}

}  // namespace

void replace_events(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  replace<flush_queue>(table.clFlush);
  replace<finish>(table.clFinish);
  replace<wait_for_events>(table.clWaitForEvents);
  replace<get_event_info>(table.clGetEventInfo);
  replace<get_profiling_info>(table.clGetEventProfilingInfo);
  replace<set_event_callback>(table.clSetEventCallback);
  replace<create_user_event>(table.clCreateUserEvent);
  replace<set_user_event_status>(table.clSetUserEventStatus);
  replace<create_foreign_event<&Table::clCreateEventFromGLsyncKHR, cl_context, cl_GLsync, cl_int*>>(
      table.clCreateEventFromGLsyncKHR);
  replace<
      create_foreign_event<&Table::clCreateEventFromEGLSyncKHR, cl_context, CLeglSyncKHR, CLeglDisplayKHR, cl_int*>>(
      table.clCreateEventFromEGLSyncKHR);
}

}  // namespace clsan::layer::harsh
