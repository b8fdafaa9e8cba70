#include "layer/driver/harsh/enqueue.h"

#include <map>
#include <optional>
#include <typeindex>

#include "layer/driver/harsh/delay.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/harsh/stalls.h"
#include "layer/driver/harsh/svm_copies.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

constexpr std::size_t kManyPending = 4096;

// Under the lock.
std::map<std::type_index, unsigned>& stalls_by_kind() {
  static auto* const all = new std::map<std::type_index, unsigned>;
  return *all;
}

// A program that never waits would otherwise leave an event here for each of its commands.
void forget_finished() {
  for (bool goes_on = !this_thread.in_callback; goes_on;) {
    model::NodePtr oldest;
    {
      const Lock lock;
      if (state().order.pending().size() <= kManyPending) return;
      oldest = state().order.pending().front();
    }
    const PrivateEventPtr event = event_of(oldest);
    goes_on = !event || event->status() <= CL_COMPLETE;
    if (goes_on) completed({oldest});
  }
}

}  // namespace

Enqueue::Enqueue(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done, cl_bool blocking)
    : handle_(queue),
      list_is_valid_((count > 0) == (waits != nullptr) && count <= kMaxWaitList),
      given_(count, waits),
      done_(done),
      blocking_(blocking != CL_FALSE),
      context_(query<cl_context>(driver().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT).value_or(nullptr)) {
  if (list_is_valid_) waits_.assign(waits, waits + count);
  queue_ = queue_traits(queue);
  blocking_ |= queue_.always_blocks;
  const Lock lock;
  traits = traits_of(context_);
}

bool Enqueue::is_idle(Range bytes) const {
  const State& all = state();
  return !all.has_unseen_commands && all.reaching_any_memory == 0 && !command_->will_be_gated() &&
         !all.host_uses.find(bytes);
}

void Enqueue::place() {
  const Lock lock;
  State& all = state();
  std::shared_ptr<Queue>& queue = all.queues[handle_];
  if (!queue) (queue = std::make_shared<Queue>())->lane.id = ++all.lanes;
  queue->lane.in_order = queue_.in_order;
  queue->is_pocl = traits.is_pocl;
  command_->queue = queue;
  // Whatever is enqueued during this call may come first in the real queue, so that a held command could block it.
  overlaps_ = queue->overlaps + all.overlaps;
  if (++queue->enqueues > 1 || all.extension_calls > 0) ++queue->overlaps;

  model::Nodes waits{also_after};
  // Markers and barriers of such a queue end at once, whatever their wait lists.
  const bool ignores_waits = queue_.always_blocks && !may_be_held && !may_wait_for_host;
  for (cl_event event : waits_) waits.push_back(ignores_waits ? nullptr : command_of(event));
  all.order.place(*command_, queue->lane, fence, waits);
  if (may_wait_for_host || all.has_unseen_commands) command_->mark_uncertain();
  if (before_forwarding) before_forwarding();
  command_->may_follow_all = !queue_.in_order && !may_be_held;

  const auto note_if_earlier = [&](Command* map) {
    const CommandPtr waiter = map->behind_delivery.lock();
    if (waiter && waiter->pending() && model::Order::happens_before(*waiter, *command_)) return;
    if (map == also_after.get() || model::Order::happens_before(*map, *command_))
      deliver_first_.push_back(map->shared_from_this());
  };
  // What a running kernel stores can tell the host that the maps before it are over.
  const bool needs_all_maps = reaches_any_memory || may_wait_for_host;
  if (needs_all_maps) all.deliveries.for_each(kEverywhere, note_if_earlier);
  all.reaching_any_memory += command_->reaches_any_memory = reaches_any_memory;
  for (const Range bytes : host) {
    if (!needs_all_maps) all.deliveries.for_each(bytes, note_if_earlier);
    command_->host_uses.push_back(all.host_uses.insert(bytes, command_.get()));
  }
  if (!maps_or_unmaps) command_->when_ended = use_svm({host.data(), host.size()});
}

cl_int Enqueue::close_gate() {
  if (!is_delayed_ && !first_step && !last_step && deliver_first_.empty()) return CL_SUCCESS;
  PrivateEventPtr event = PrivateEvent::make_user_event(context_);
  if (!event) return CL_OUT_OF_RESOURCES;
  gate_ = std::make_shared<Gate>(std::move(event));
  if (last_step) {
    cl_int status = CL_SUCCESS;
    const PrivateEventPtr place =
        PrivateEvent::mark_place(handle_, context_, waits_.size(), waits_.data(), traits.is_pocl, status);
    if (!place) return status;
    place->when_over([gate = gate_](bool succeeded) { gate->has_failed = !succeeded; });
  }
  for (const model::NodePtr& map : deliver_first_) deliver_when_over(map, gate_);
  gate_event_ = gate_->event;
  waits_.push_back(gate_event_->handle());
  return CL_SUCCESS;
}

void Enqueue::withdraw() {
  const Lock lock;
  --command_->queue->enqueues;
  for (const auto position : command_->host_uses) state().host_uses.erase(position);
  state().reaching_any_memory -= command_->reaches_any_memory;
  if (command_->when_ended) command_->when_ended();
}

model::Nodes Enqueue::add(cl_event event) {
  if (event) command_->event = std::make_shared<PrivateEvent>(event, traits.is_pocl);
  const Lock lock;
  Queue& queue = *command_->queue;
  --queue.enqueues;
  const bool has_unknown_place = overlaps_ != queue.overlaps + state().overlaps;
  if (has_unknown_place) command_->mark_uncertain();
  state().order.add(command_, queue.lane);
  for (const model::NodePtr& map : deliver_first_) as_command(map).behind_delivery = command_;
  if (event) state().commands[event] = command_;
  if (is_delayed_) hold(command_, gate_);
  if (gate_) gate_->last_step = std::move(last_step);
  if (when_accepted) when_accepted(command_);
  if (blocking_ || has_unknown_place || start == Start::at_once) return {command_};
  return start == Start::when_flushed ? observe(command_) : model::Nodes();
}

cl_int Enqueue::forward_watched(const Forward& forward, cl_event& event) {
  bool is_synchronous = false;
  bool could_stall = false;
  const auto let_start = [&] {
    is_delayed_ = false;
    first_step = nullptr;
    if (gate_) gate_->last_step = std::move(last_step);
    return std::move(gate_);
  };
  GatePtr opened;
  {
    const Lock lock;
    // Once, the real driver may only have been compiling a kernel.
    is_synchronous = queue_.always_blocks || stalls_by_kind()[forward.target_type()] >= 2;
    could_stall = !is_synchronous && (gate_ || holds_any());
    if (is_synchronous) opened = let_start();
  }
  opened = nullptr;
  if (is_synchronous) start_all();
  std::optional<WatchedCall> watched;
  if (could_stall) watched.emplace(let_start);
  const cl_int status = forward(waits_.size(), waits_.empty() ? nullptr : waits_.data(), &event);
  const bool has_stalled = watched && watched->was_stalled();
  watched.reset();
  if (has_stalled) {
    const Lock lock;
    ++stalls_by_kind()[forward.target_type()];
  }
  return status;
}

cl_int Enqueue::run(const Forward& forward) {
  if (!is_usual()) {
    start_all();
    const cl_int status = forward(given_.first, given_.second, done_);
    if (status == CL_SUCCESS && blocking_) driver().clFinish(handle_);
    return status;
  }
  is_delayed_ = may_be_held && !blocking_ && takes(Use::late_start);
  if (queue_.always_blocks) start_all();
  place();
  cl_event event = nullptr;
  cl_int status = close_gate();
  if (status == CL_SUCCESS) status = forward_watched(forward, event);
  if (status != CL_SUCCESS) {
    withdraw();
    return status;
  }
  if (event && done_) driver().clRetainEvent(event);
  // rusticl completes no command of a batch while another of that batch waits.
  driver().clFlush(handle_);
  if (first_step) first_step();
  model::Nodes needed = add(event);
  gate_ = nullptr;

  model::Nodes flushed;
  bool is_full = false;
  {
    const Lock lock;
    if (blocking_) flushed = flush(handle_);
    is_full = holds_too_much();
  }
  harsh::start(std::move(needed), std::move(flushed));
  if (is_full) start_all();
  forget_finished();
  if (blocking_ && !await(command_)) {
    if (done_) driver().clReleaseEvent(event);
    return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  if (done_) *done_ = event;
  return CL_SUCCESS;
}

bool await(const model::NodePtr& node) {
  const PrivateEventPtr event = event_of(node);
  if (event && !event->wait_for_program()) return false;
  completed({node});
  return true;
}

}  // namespace clsan::layer::harsh
