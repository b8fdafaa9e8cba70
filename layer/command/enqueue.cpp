#include "layer/command/enqueue.h"

#include "layer/driver/harsh/harsh.h"

namespace clsan::layer {
namespace {

// A program that never waits would otherwise grow the model without end.
constexpr std::size_t kMaxPending = 110'000;

bool forget_oldest(Findings& out) {
  Checker& state = checker();
  const model::NodePtr oldest = state.model.order.pending().front();
  if (!state.watcher.give_up_on(model::as_command(oldest))) return false;
  model::as_command(oldest).indirect.reset();  // so that these pins outlast it too
  exceeded(Budget::pending_commands);
  state.excuse({oldest});
  state.complete({oldest}, out);
  return true;
}

}  // namespace

Enqueue::Enqueue(cl_command_queue queue, Events events, Kind kind, cl_bool blocking, model::Fence fence)
    : queue_(queue), events_(events), fence_(fence) {
  command_->kind = kind;
  command_->blocking = blocking != CL_FALSE;
  command_->origin = this_origin();
  if (events.waits && events.count <= kMaxWaitList) wait_list_.assign(events.waits, events.waits + events.count);
}

void Enqueue::begin(Request& request) {
  Findings& out = request.out;
  model::Model& model = checker().model;
  checker().watcher.calling(command_->origin, this_call().stack_pointer(), out);
  command_->queue = live(model.queues, queue_, command_->origin, out);
  queue_is_known_ = command_->queue != nullptr;
  if (!queue_is_known_) command_->queue = std::make_shared<model::Queue>();
  if (!queue_is_known_ || command_->queue->foreign) command_->mark_uncertain();
  command_->blocking |= command_->queue->always_blocks;
  command_->queue->last_thread = &this_thread;
  command_->origin.queue = command_->queue->lane.id;
  traits_ = checker().traits_of(command_->queue->context);
  if (traits_.is_intel_cpu && !command_->queue->lane.in_order && checker().threads > 1) PrivateEvent::waits_poll = true;
  request.forbid((events_.count == 0) != (events_.waits == nullptr), clause::kWaitListAndCount);
  for (cl_event handle : wait_list_) {
    const auto& event = live(model.events, handle, command_->origin, out);
    request.forbid(event && differ(event->context, command_->queue->context), clause::kEventOfOtherContext);
    if (event && event->command) waits_.push_back(event->command);
  }
}

void Enqueue::described(const Request& request) {
  Findings& out = request.out;
  flaw_ = request.first_flaw;
  Checker& state = checker();
  // Markers and barriers of such a queue end at once, whatever their wait lists.
  if (command_->queue->always_blocks && command_->kind == Kind::other && command_->accesses.empty()) waits_.clear();
  state.model.place(*command_, fence_, waits_);
  rules::check_request(*command_, state.model, out);
  follows_deliveries_ = !state.watcher.deliveries().empty();
  started_ = true;
  if (command_->may_signal_host() && state.hand_over(command_->predecessors())) exceeded(Budget::svm_atomics);
  if (command_->indirect.any()) state.indirect_access.starting(*command_, state.model, state.watcher);
  state.watcher.starting(*command_, this_call().stack_pointer(), forwarding_, out);
  if (command_->blocking) about_to_block({command_}, this_call().known_origin(), out);
  if (out.empty()) return;
  provisional_.hold(out);
  blamed_ = !out.empty();
}

Events Enqueue::events_for_driver() {
  Events events = events_;
  const bool list_is_valid = wait_list_.size() == events.count && (events.count > 0 || !events.waits);
  if (list_is_valid && forwarding_.needs_hold()) hold_ = Hold::make(command_, forwarding_, queue_, traits_, events_);
  if (hold_) added_waits_[0] = hold_->event();
  if (list_is_valid && harsh::is_on)
    added_waits_[1] = harsh::gate_for_extension(queue_, {wait_list_.data(), wait_list_.size()});
  for (const PrivateEventPtr& added : added_waits_) {
    if (!added) continue;
    wait_list_.push_back(added->handle());
    events.count = wait_list_.size();
    events.waits = wait_list_.data();
  }
  if (command_->blocking) hold_ = nullptr;
  if (forwarding_.wants_event && !events.done) events.done = &event_;
  return events;
}

void Enqueue::forwarded(cl_int status) {
  if (status != CL_SUCCESS) return;
  if (events_.done) event_ = *events_.done;
  if (forwarding_.wants_event && event_) {
    if (events_.done) driver().clRetainEvent(event_);
    private_event_ = std::make_shared<PrivateEvent>(event_, traits_.is_pocl);
  }
  // The launch of a twin is awaited, and may follow this command from another queue.
  if (!command_->blocking && checker().options().kernels) driver().clFlush(queue_);
  if (!command_->blocking) return;

  const PrivateEventPtr own = std::exchange(private_event_, nullptr);
  const bool is_pending = own && own->status() > CL_COMPLETE;
  if (is_pending && !forwarding_.must_end_in_call) {
    checker().transact([&](Findings&) { checker().watcher.ends_unseen(*command_); });
  } else if (is_pending) {
    checker().transact([&](Findings&) { returned_early_ = command_->will_be_gated() || this_thread.in_callback; });
    if (returned_early_) return;
    own->wait();
  }
  if (follows_deliveries_) confirm_complete({command_});
}

bool Enqueue::admit(cl_int status, Findings& out) {
  Checker& state = checker();
  provisional_.resolve(status == CL_SUCCESS, out);
  if (!started_) return false;
  if (status == CL_SUCCESS) {
    if (returned_early_) {
      state.watcher.host_side_ended(*command_);
      command_->host.clear();
      command_->blocking = false;
    }
    if (!queue_is_known_) state.model.adopt_queue(queue_, command_->queue);
    state.model.admit(command_);
    if (returned_early_) command_->queue->flushed_through = command_->id();
    if (++state.commands == 1 && state.options().watch_host) watch::hold_fault_signals();  // to see a crash
    return true;
  }
  if (!blamed_ && (command_->kind != Kind::other || !command_->accesses.empty() || flaw_)) {
    rules::note_failed_call(command_->origin, status, flaw_, command_.get(), out);
  }
  state.watcher.refused(*command_);
  state.indirect_access.ended(*command_);
  if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    state.excuse(model::Order::pending_ancestry(command_->predecessors()));
  return false;
}

void Enqueue::record(Findings& out) {
  Checker& state = checker();
  rules::check_command(*command_, state.model, out);
  if (flaw_ && !blamed_) rules::report_accepted_flaw(*flaw_, command_->origin, out);
  state.model.record(command_);
  state.watcher.accepted(*command_, private_event_, traits_, this_call().stack_pointer());
  if (events_.done) state.model.add_event(event_, command_)->shared_with_clsan = private_event_ != nullptr;

  if (command_->blocking) {
    const model::Nodes awaited{command_};
    rules::check_flushed(awaited, state.model, this_call().known_origin(), out);
    state.watcher.polled().forget();
    state.complete(awaited, out);
  }
  while (state.model.order.pending().size() > kMaxPending && forget_oldest(out)) {
  }
}

}  // namespace clsan::layer
