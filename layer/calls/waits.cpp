// The calls with which the host flushes and waits.
#include "layer/calls/intercepts.h"
#include "layer/calls/references.h"
#include "layer/command/hangs.h"
#include "layer/command/holds.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

void waited(const model::Nodes& awaited, const model::Origin& origin) {
  confirm_complete(awaited);
  checker().transact([&](Findings& out) {
    rules::check_flushed(awaited, checker().model, origin, out);
    checker().watcher.polled().forget();
    checker().complete(awaited, out);
  });
}

cl_int flush(cl_command_queue handle) {
  check_use(checker().model.queues, handle, [](model::Queue& queue) { queue.flushed_through = queue.lane.last; });
  return driver().clFlush(handle);
}

cl_int finish(cl_command_queue handle) {
  const model::Origin& origin = this_origin();
  model::Nodes awaited;
  bool needs_marker = false;
  checker().transact([&](Findings& out) {
    checker().watcher.calling(origin, this_call().stack_pointer(), out);
    const auto& queue = live(checker().model.queues, handle, origin, out);
    if (!queue) return;
    awaited = queue->lane.frontier;
    queue->flushed_through = queue->lane.last;
    about_to_block(awaited, origin, out);
    needs_marker = std::ranges::any_of(awaited, &model::Node::pending) &&
                   checker().traits_of(queue->context).finish_may_return_early;
  });
  const Blocked blocked(awaited);
  // rusticl 22.3 waits only for what this very call flushes, and clsan is about to move memory on its word.
  if (needs_marker) driver().clEnqueueMarkerWithWaitList(handle, 0, nullptr, nullptr);
  const cl_int status = driver().clFinish(handle);
  if (status == CL_SUCCESS) waited(awaited, origin);
  return status;
}

// Some have failed, and the others may or may not be complete.
void sort_out_failures(const std::vector<std::pair<cl_event, model::NodePtr>>& events, const model::Origin& origin) {
  model::Nodes complete;
  model::Nodes others;
  for (const auto& [handle, node] : events) {
    const auto status = query<cl_int>(driver().clGetEventInfo, handle, CL_EVENT_COMMAND_EXECUTION_STATUS);
    (status == CL_COMPLETE ? complete : others).push_back(node);
  }
  waited(complete, origin);
  checker().transact([&](Findings&) { checker().excuse(model::Order::pending_ancestry(others)); });
}

cl_int wait_for_events(cl_uint count, const cl_event* handles) {
  const model::Origin& origin = this_origin();
  std::vector<std::pair<cl_event, model::NodePtr>> events;
  for (cl_uint index = 0; handles && index < count; ++index) events.emplace_back(handles[index], nullptr);
  model::Nodes awaited;
  checker().transact([&](Findings& out) {
    checker().watcher.calling(origin, this_call().stack_pointer(), out);
    for (auto& [handle, node] : events) {
      const auto& event = live(checker().model.events, handle, origin, out);
      if (event && event->queue) event->queue->flushed_through = event->queue->lane.last;
      if (event && event->command) awaited.push_back(node = event->command);
    }
    about_to_block(awaited, origin, out);
  });
  const Blocked blocked(awaited);
  const cl_int status = driver().clWaitForEvents(count, handles);
  if (status == CL_SUCCESS) waited(awaited, origin);
  if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) sort_out_failures(events, origin);
  return status;
}

}  // namespace

void intercept_waits(cl_icd_dispatch& table) {
  table.clFlush = flush;
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
}

}  // namespace clsan::layer
