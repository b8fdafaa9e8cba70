// The calls of extension functions, which go straight to the real driver.
#include "layer/driver/harsh/delay.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/driver/harsh/svm_copies.h"

namespace clsan::layer::harsh {
namespace {

// A callback can make calls of its own inside it.
thread_local const Call* extension_call;

// Null if the driver makes no event, or there is nothing to wait for.
GatePtr gate_until_delivered(const model::Nodes& maps) {
  GatePtr gate;
  for (const model::NodePtr& map : maps) {
    const PrivateEventPtr event = gate ? nullptr : event_of(map);
    if (PrivateEventPtr made = event ? PrivateEvent::make_user_event(event->context()) : nullptr)
      gate = std::make_shared<Gate>(std::move(made));
    deliver_when_over(map, gate);
  }
  return gate;
}

}  // namespace

ExtensionCall::ExtensionCall(std::string_view name) {
  if (!is_on) return;
  outer_ = std::exchange(extension_call, &this_call());
  const Call call = real_call();
  {
    const Lock lock;
    ++state().extension_calls;
    ++state().overlaps;
    state().has_unseen_commands = true;
    state().shares_live_memory = true;
    state().has_unseen_memory |= name.find("Alloc") != std::string_view::npos;
    stop_copying_svm();
  }
  start_all();
}

ExtensionCall::~ExtensionCall() {
  if (!is_on) return;
  extension_call = outer_;
  const Lock lock;
  --state().extension_calls;
}

PrivateEventPtr gate_for_extension(cl_command_queue queue, std::span<const cl_event> waits) {
  if (extension_call != &this_call()) return nullptr;
  const Call call = real_call();
  model::Nodes maps;
  {
    const Lock lock;
    State& all = state();
    if (all.deliveries.empty()) return nullptr;
    model::Nodes awaited;
    for (cl_event event : waits) awaited.push_back(command_of(event));
    const auto known = all.queues.find(queue);
    const model::Lane unused;
    Command stand_in;
    all.order.place(stand_in, known == all.queues.end() ? unused : known->second->lane, model::Fence::none, awaited);
    all.deliveries.for_each(kEverywhere, [&](Command* map) {
      if (model::Order::happens_before(*map, stand_in)) maps.push_back(map->shared_from_this());
    });
  }
  const GatePtr gate = gate_until_delivered(maps);
  return gate ? gate->event : nullptr;
}

void before_unknown_call() {
  if (!is_on) return;
  const Call call = real_call();
  model::Nodes maps;
  {
    const Lock lock;
    state().has_unknown_calls = true;
    state().deliveries.for_each(kEverywhere, [&](Command* map) { maps.push_back(map->shared_from_this()); });
  }
  for (const model::NodePtr& map : maps) {
    bool may_wait = false;
    {
      const Lock lock;
      may_wait = !map->gated() && !map->uncertain() && !this_thread.in_callback;
    }
    const PrivateEventPtr event = event_of(map);
    if (!event) continue;
    // Only a wait also covers a command on another queue.
    if (may_wait) event->wait();
    if (const GatePtr gate = gate_until_delivered({map})) event->bar_queue_until(*gate->event);
  }
}

}  // namespace clsan::layer::harsh
