// How commands are put in order.
#include "generator/schedule.h"

#include <algorithm>
#include <utility>

namespace {

std::string names(const std::vector<NodeId>& nodes) {
  std::string text;
  for (const NodeId node : nodes) text += (text.empty() ? " after " : " ") + node_name(node);
  return text;
}

bool conflict(const Access& one, const Access& other) {
  return (one.writes || other.writes) && one.claimed.overlaps(other.claimed);
}

}  // namespace

Schedule::Schedule(const Device& cl, Dice& dice) : cl_(cl), dice_(dice) {
  for (size_t count = dice_.between(1, 3); queues_.size() < count;) {
    const bool in_order = !dice_.one_in(3) || !cl.has(Feature::out_of_order);
    report::trace("queue " + std::to_string(queues_.size()) + (in_order ? ": in order" : ": out of order"));
    cl_int status = CL_SUCCESS;
    queues_.push_back(
        clCreateCommandQueue(cl.context, cl.id, in_order ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status));
    report::check(status, "clCreateCommandQueue");
    order_.add_queue(in_order);
  }
}

Schedule::~Schedule() {
  await_everything();
  for (const Node& node : nodes_) {
    if (node.event) CHECK_CL(clReleaseEvent(node.event));
  }
  for (cl_command_queue queue : queues_) CHECK_CL(clReleaseCommandQueue(queue));
}

NodeId Schedule::enqueue(const Command& command) {
  const size_t queue = some_queue();
  if (command.is_write && !cl_.has(Feature::chained_writes)) await(command.accesses.back());
  const Nodes earlier = conflicts(command.accesses);
  // A command has its host memory from the call on, so a user event cannot put host code before it.
  for (const NodeId node : earlier) {
    if (nodes_[node].delegated.valid()) await(node);
  }
  Nodes listed = order_after(earlier, queue);
  if (dice_.one_in(10) && may_use(Feature::user_events)) listed.push_back(add_gate({}));
  return issue(command, queue, listed);
}

NodeId Schedule::issue(const Command& command, size_t queue, const Nodes& listed, Order::Role role) {
  std::vector<cl_event> waits;
  NodeSet holding_up = order_.may_hold_up_queue(queue);
  for (const NodeId earlier : listed) {
    flush_for(earlier, queue);
    waits.push_back(nodes_[earlier].event);
    holding_up |= order_.may_hold_up(earlier);
  }
  if (!listed.empty() && !cl_.has(Feature::batched_waits)) CHECK_CL(clFlush(queues_[queue]));
  if (command.blocking) open_gates(holding_up);

  const NodeId node = order_.add_command(queue, role, listed);
  const bool wants_event = role == Order::Role::marker || !dice_.one_in(4);
  if (report::tracing) {
    std::string text = node_name(node) + " on queue " + std::to_string(queue) + names(listed) + ": " +
                       (command.blocking ? "blocking " : "") + command.name;
    for (const Access& access : command.accesses)
      text += (access.writes ? ", writes " : ", reads ") + access.memory->name + access.bytes.text();
    report::trace(text + (wants_event ? "" : ", no event"));
  }
  cl_event event = nullptr;
  report::check(command.call({queues_[queue], command.blocking, static_cast<cl_uint>(waits.size()),
                              waits.empty() ? nullptr : waits.data(), wants_event ? &event : nullptr}),
                command.name);
  nodes_.push_back({event, queue});
  if (command.effect) command.effect();

  // Some drivers return from a blocking write as soon as its source may be reused, so nothing more is relied on.
  const bool source_is_free = command.blocking && command.is_write;
  for (const Access& access : command.accesses) {
    if (!(source_is_free && access.memory->on_host)) access.memory->uses.push_back({node, access, command.exact});
  }
  if (command.blocking && !command.is_write) order_.host_saw(node);
  if (source_is_free && calm_) await(node);
  return node;
}

NodeId Schedule::add_marker(size_t queue, const Nodes& listed) {
  const auto call = [](const Call& c) { return clEnqueueMarkerWithWaitList(c.queue, c.count, c.waits, c.done); };
  return issue({.name = "marker", .call = call}, queue, listed, Order::Role::marker);
}

void Schedule::add_barrier(size_t queue, const Nodes& listed) {
  const auto call = [](const Call& c) { return clEnqueueBarrierWithWaitList(c.queue, c.count, c.waits, c.done); };
  issue({.name = "barrier", .call = call}, queue, listed, Order::Role::barrier);
}

NodeId Schedule::add_user_event(const Nodes& awaited) {
  cl_int status = CL_SUCCESS;
  nodes_.push_back({.event = clCreateUserEvent(cl_.context, &status), .event_needed = true});
  report::check(status, "clCreateUserEvent");
  for (const NodeId node : awaited) flush_for(node);
  return order_.add_user_event(awaited);
}

NodeId Schedule::add_gate(const Nodes& awaited) {
  const NodeId gate = add_user_event(awaited);
  report::trace(node_name(gate) + ": user event, for the host to set" + names(awaited));
  for (const NodeId node : awaited) nodes_[node].event_needed = true;
  nodes_[gate].gate = awaited;
  return gate;
}

// The latest first, since it often covers the others.
Schedule::Nodes Schedule::conflicts(const std::vector<Access>& accesses) const {
  Nodes found;
  for (const Access& access : accesses) {
    for (const Use& use : unordered_with(access)) found.push_back(use.node);
  }
  std::ranges::sort(found, std::greater());
  return found;
}

std::vector<Use> Schedule::unordered_with(const Access& access, std::optional<size_t> queue) const {
  const NodeSet ordered = queue ? order_.before(*queue, {}) : order_.known();
  std::vector<Use> found;
  for (const Use& use : access.memory->uses) {
    if (!ordered[use.node] && conflict(access, use.access)) found.push_back(use);
  }
  return found;
}

// Returns the wait list for the next command of `queue`.
Schedule::Nodes Schedule::order_after(const Nodes& earlier, size_t queue) {
  Nodes listed;
  for (const NodeId node : earlier) {
    if (order_.before(queue, listed)[node] && !dice_.one_in(12)) continue;
    const size_t way = dice_.below(12);
    if (way == 0) {
      await(node);
    } else if (way == 1 && nodes_[node].queue == queue) {
      add_barrier(queue);
    } else if (way == 2 && (cl_.has(Feature::stacked_barriers) || !order_.has_pending_barrier(queue))) {
      add_barrier(queue, {with_event(node)});
    } else if (way == 3) {
      const NodeId marked = with_event(node);
      listed.push_back(add_marker(some_queue(), {marked}));
    } else if (way == 4 && may_use(Feature::user_events)) {
      listed.push_back(add_gate({with_event(node)}));
    } else if (way == 5 && can_delegate()) {
      listed.push_back(add_delegate(with_event(node), "nothing", nullptr));
    } else {
      listed.push_back(with_event(node));
    }
  }
  return listed;
}

// The node itself, or a marker behind it.
NodeId Schedule::with_event(NodeId node) {
  const auto queue = nodes_[node].queue;
  return nodes_[node].event || !queue ? node : add_marker(*queue);
}

void Schedule::flush_for(NodeId node, std::optional<size_t> waiting_queue) {
  const auto queue = nodes_[node].queue;
  if (queue && queue != waiting_queue) CHECK_CL(clFlush(queues_[*queue]));
}

void Schedule::do_something_needless() {
  const size_t queue = some_queue();
  if (nodes_.empty() || dice_.one_in(6)) {
    report::trace("flush queue " + std::to_string(queue));
    return CHECK_CL(clFlush(queues_[queue]));
  }
  const NodeId node = nodes_.size() - 1 - dice_.below(std::min<size_t>(nodes_.size(), 6));
  cl_event& event = nodes_[node].event;
  const size_t what = dice_.below(7);
  if (what == 0) {
    add_barrier(queue);
  } else if (what == 1) {
    open_gates(NodeSet().set(node));
  } else if (what == 2 && event && !nodes_[node].event_needed) {
    report::trace("release the event of " + node_name(node));
    CHECK_CL(clReleaseEvent(std::exchange(event, nullptr)));
  } else if (what == 3 && event && may_use(Feature::polling)) {
    report::trace("ask once for the status of " + node_name(node));
    cl_int status = CL_QUEUED;
    CHECK_CL(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  } else if (what == 4 && event && may_use(Feature::callbacks)) {
    const auto trigger = static_cast<cl_int>(dice_.between(CL_COMPLETE, CL_SUBMITTED));
    report::trace("idle callback for status " + std::to_string(trigger) + " of " + node_name(node));
    const auto ignore = [](cl_event, cl_int, void*) {};
    CHECK_CL(clSetEventCallback(event, trigger, ignore, nullptr));
  } else {
    await(node);
  }
}
