#include "layer/command/holds.h"

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

void deliver(Delivery& delivery, bool succeeded) {
  checker().transact([&](Findings&) { checker().watcher.deliveries().make(delivery, succeeded); });
}

bool host_holds_nothing_back() {
  return std::ranges::none_of(checker().model.order.pending(), [](const model::NodePtr& node) {
    return node->gated() || node->uncertain() || model::as_command(node).reaches_any_memory();
  });
}

// The driver is out of resources. Waiting does as well as a hold, if it can end; else the call fails for that lack.
void wait_in_place_of_hold(model::Command& command, cl_command_queue queue, Events events) {
  bool may_wait = false;
  checker().transact([&](Findings&) {
    may_wait = host_holds_nothing_back() && !command.will_be_gated() && !this_thread.in_callback;
    if (!may_wait) checker().watcher.refused(command);
  });
  if (!may_wait) throw std::bad_alloc();
  if (events.count > 0) driver().clWaitForEvents(events.count, events.waits);
  driver().clFinish(queue);
}

}  // namespace

std::shared_ptr<Hold> Hold::make(const model::CommandPtr& command, const Forwarding& forwarding, cl_command_queue queue,
                                 const Traits& traits, Events events) {
  const auto context = query<cl_context>(driver().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  auto hold = std::make_shared<Hold>(context ? PrivateEvent::make_user_event(*context) : nullptr);
  PrivateEventPtr marker;
  cl_int status = !context ? CL_INVALID_COMMAND_QUEUE : hold->event_ ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
  if (status == CL_SUCCESS && forwarding.passes_back_at_its_place)
    marker = PrivateEvent::mark_place(queue, *context, events.count, events.waits, traits.is_pocl, status);
  if (forwarding.passes_back_at_its_place) hold->unmap_ = command;
  if (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY) {
    wait_in_place_of_hold(*command, queue, events);
    for (const DueData& due : forwarding.deliver_first) deliver(*due.delivery, due.event->wait());
    return nullptr;
  }
  // For any other reason, the driver will refuse the command too.
  if (status != CL_SUCCESS) return nullptr;

  for (const DueData& due : forwarding.deliver_first) deliver_when_over(due, hold);
  if (!marker) return hold;
  marker->when_over([hold](bool succeeded) { hold->may_run_ = succeeded; });
  return hold;
}

Hold::~Hold() {
  if (unmap_) checker().transact([&](Findings&) { checker().watcher.maps().pass_back(*unmap_, may_run_); });
  if (event_) event_->set_complete();
}

void deliver_when_over(const DueData& due, const std::shared_ptr<Hold>& hold) {
  due.event->when_over([delivery = due.delivery, hold](bool succeeded) { deliver(*delivery, succeeded); });
}

void confirm_complete(const model::Nodes& nodes) {
  // A callback must not wait, and has the driver's own word.
  if (this_thread.in_callback) return;
  std::vector<DueData> behind;
  checker().transact([&](Findings&) { behind = checker().watcher.deliveries().behind(nodes); });
  for (const DueData& due : behind) {
    if (!due.event->wait()) deliver(*due.delivery, false);
  }
}

HandOver::HandOver(const model::Nodes& commands, cl_command_queue queue) {
  bool may_wait = false;
  bool may_bar = false;
  checker().transact([&](Findings&) {
    Checker& state = checker();
    Deliveries& deliveries = state.watcher.deliveries();
    due_ = deliveries.behind(commands);
    may_wait = queue && !due_.empty() && !this_thread.in_callback && host_holds_nothing_back();
    state.hand_over(commands);
    for (DueData& each : deliveries.take_hurried()) {
      if (each.delivery->command->gated()) due_.push_back(std::move(each));
    }
    // Where commands may overtake each other, a barrier could hold back the very one that it waits for.
    const auto known = state.model.queues.find(queue);
    may_bar = known && known->lane.in_order && state.traits_of(known->context).has_argument_info;
  });

  // No hold can be put in the wait list of an unknown command.
  for (const DueData& each : due_) {
    if (may_wait) deliver(*each.delivery, each.event->wait());
    const bool needs_hold = may_bar && !may_wait;
    const auto hold =
        std::make_shared<Hold>(needs_hold ? PrivateEvent::make_user_event(each.event->context()) : nullptr);
    deliver_when_over(each, hold);
    if (cl_event event = hold->event() ? hold->event()->handle() : nullptr)
      driver().clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr);
  }
}

// If the call has waited, the callbacks may be yet to run.
HandOver::~HandOver() {
  if (this_thread.in_callback) return;
  for (const DueData& each : due_) {
    if (each.event->status() == CL_COMPLETE) deliver(*each.delivery, true);
  }
}

void lose_track(const char* function) {
  std::vector<DueData> due;
  bool may_wait = false;
  checker().transact([&](Findings&) {
    Checker& state = checker();
    state.unmodelled.emplace(function);
    if (!state.model.complete_picture) return;
    may_wait = host_holds_nothing_back();
    state.give_up(fmt::format("the program called {}, which clsan does not model", function).c_str());
    due = state.watcher.deliveries().hurry_all();
  });

  // No hold can be put in the wait list of an unknown command. A wait is the only cover for one on another queue.
  may_wait &= !this_thread.in_callback && std::string_view(function).starts_with("clEnqueue");
  for (const DueData& each : due) {
    if (may_wait) each.event->wait();
    const bool is_over = each.event->status() <= CL_COMPLETE;
    const auto hold = std::make_shared<Hold>(is_over ? nullptr : PrivateEvent::make_user_event(each.event->context()));
    deliver_when_over(each, hold);
    if (hold->event()) each.event->bar_queue_until(*hold->event());
  }
}

}  // namespace clsan::layer
