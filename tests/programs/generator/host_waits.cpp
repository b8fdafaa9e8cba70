// How the host learns that commands have ended: in the program's own thread, in a callback or in another thread.
#include <utility>

#include "generator/schedule.h"

namespace {

using Job = std::packaged_task<void()>;

std::shared_future<void> when_complete(cl_event event, std::function<void()> work) {
  auto* const job = new Job(std::move(work));
  std::shared_future<void> ran = job->get_future();
  const auto run = [](cl_event, cl_int status, void* data) {
    report::check(status, "a command with a callback");
    (*std::unique_ptr<Job>(static_cast<Job*>(data)))();
  };
  CHECK_CL(clSetEventCallback(event, CL_COMPLETE, run, job));
  return ran;
}

void poll_until_complete(cl_event event) {
  for (cl_int status = CL_QUEUED; status > CL_COMPLETE; std::this_thread::sleep_for(std::chrono::microseconds(20)))
    CHECK_CL(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
}

}  // namespace

void Schedule::await(const Access& access) {
  for (const NodeId node : conflicts({access})) {
    if (!order_.known()[node]) await(node);
  }
}

void Schedule::await(NodeId node) {
  const auto queue = nodes_[node].queue;
  if (queue && dice_.one_in(5)) return finish(*queue);
  await_event(queue && dice_.one_in(8) ? add_marker(*queue) : with_event(node));
}

// Enqueues nothing, since a gate that is being opened may hold up any queue.
void Schedule::await_event(NodeId node) {
  open_gates(order_.may_hold_up(node));
  cl_event event = nodes_[node].event;
  const std::string name = node_name(node);
  const size_t way = dice_.below(8);
  if (way < 4 && nodes_[node].delegated.valid()) {
    report::trace("wait until the work for " + name + " is done");
    nodes_[node].delegated.wait();
  } else if (way == 0 && cl_.has(Feature::callbacks)) {
    report::trace("wait for a callback of " + name);
    flush_for(node);
    when_complete(event, [] {}).wait();
  } else if (way == 1 && cl_.has(Feature::threads)) {
    report::trace("wait for " + name + " in another thread");
    std::thread([event] { CHECK_CL(clWaitForEvents(1, &event)); }).join();
  } else {
    const bool polls = way == 2 && cl_.has(Feature::polling);
    report::trace((polls ? "poll, and then wait for " : "wait for ") + name);
    if (polls) {
      flush_for(node);
      poll_until_complete(event);
    }
    CHECK_CL(clWaitForEvents(1, &event));
  }
  order_.host_saw(node);
}

void Schedule::finish(size_t queue) {
  open_gates(order_.may_hold_up_queue(queue));
  if (!cl_.has(Feature::finish_after_flush)) add_marker(queue);
  report::trace("finish queue " + std::to_string(queue));
  CHECK_CL(clFinish(queues_[queue]));
  order_.host_finished(queue);
}

// A gate waits only for older nodes, so this ends.
void Schedule::open_gates(NodeSet among) {
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    const std::optional<Nodes> awaited = among[node] ? std::exchange(nodes_[node].gate, std::nullopt) : std::nullopt;
    if (!awaited) continue;
    for (const NodeId earlier : *awaited) await_event(earlier);
    report::trace("set " + node_name(node));
    CHECK_CL(clSetUserEventStatus(nodes_[node].event, CL_COMPLETE));
    order_.host_saw(node);
  }
}

void Schedule::await_everything() {
  open_gates(NodeSet().set());
  for (size_t queue = 0; queue < queues_.size(); ++queue) finish(queue);
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    if (!nodes_[node].delegated.valid()) continue;
    nodes_[node].delegated.wait();
    order_.host_saw(node);
  }
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

void Schedule::calm_down() {
  await_everything();
  calm_ = true;
}

bool Schedule::can_delegate() const {
  return may_use(Feature::user_events) && (cl_.has(Feature::callbacks) || cl_.has(Feature::threads));
}

void Schedule::delegate(const Access& access, const std::string& name, std::function<void()> work) {
  const Nodes earlier = conflicts({access});
  const size_t queue = some_queue();
  const NodeId trigger = earlier.size() == 1 ? with_event(earlier[0]) : add_marker(queue, order_after(earlier, queue));
  access.memory->uses.push_back({add_delegate(trigger, name, std::move(work)), access, false});
}

NodeId Schedule::add_delegate(NodeId trigger, const std::string& name, std::function<void()> work) {
  const NodeId node = add_user_event({trigger});
  const bool in_thread = cl_.has(Feature::threads) && (dice_.one_in(3) || !cl_.has(Feature::callbacks));
  report::trace(node_name(node) + ": user event, for " + (in_thread ? "a thread" : "a callback") + " to set after " +
                node_name(trigger) + " and its work: " + name);
  auto work_and_set = [work = std::move(work), done = nodes_[node].event] {
    if (work) work();
    CHECK_CL(clSetUserEventStatus(done, CL_COMPLETE));
  };
  cl_event event = nodes_[trigger].event;
  if (in_thread) {
    nodes_[trigger].event_needed = true;
    Job job([event, rest = std::move(work_and_set)] {
      CHECK_CL(clWaitForEvents(1, &event));
      rest();
    });
    nodes_[node].delegated = job.get_future();
    threads_.emplace_back(std::move(job));
  } else {
    nodes_[node].delegated = when_complete(event, std::move(work_and_set));
  }
  return node;
}
