#include "layer/driver/harsh/state.h"

#include "base/budgets.h"
#include "layer/driver/harsh/delay.h"

namespace clsan::layer::harsh {
namespace {

// Needs the lock.
void deliver(Command& command, bool succeeded) {
  const auto delivery = std::exchange(command.delivery, nullptr);
  if (!delivery) return;
  state().deliveries.erase(command.delivery_position);
  if (succeeded) delivery();
}

void retire(const model::Nodes& nodes) {
  std::vector<PrivateEventPtr> events;
  std::vector<GatePtr> gates;
  const Lock lock;
  const std::vector<model::NodePtr> done = state().order.complete(nodes);
  for (const model::NodePtr& node : done) {
    Command& command = as_command(node);
    deliver(command, !command.gated());
    for (const auto position : command.host_uses) state().host_uses.erase(position);
    state().reaching_any_memory -= command.reaches_any_memory;
    if (command.held) gates.push_back(let_go_of(command));
    if (command.event) state().commands.erase(command.event->handle());
    events.push_back(std::move(command.event));
    command.queue = nullptr;
  }
  for (const model::NodePtr& node : done) {
    if (const auto ended = std::exchange(as_command(node).when_ended, nullptr)) ended();
  }
}

}  // namespace

Gate::~Gate() {
  if (last_step && !has_failed) {
    const Call own = real_call();
    last_step();
  }
  event->set_complete();
}

State& state() {
  static auto* const one = new State;
  return *one;
}

Traits traits_of(cl_context context) {
  const auto found = state().contexts.find(context);
  return found == state().contexts.end() ? Traits{} : found->second;
}

CommandPtr command_of(cl_event event) {
  const auto found = state().commands.find(event);
  return found == state().commands.end() ? nullptr : found->second;
}

bool has_room_for_delivery() {
  constexpr std::size_t kMostDeliveries = 64;
  const bool has_room = state().deliveries.size() < kMostDeliveries;
  if (!has_room) exceeded(Budget::harsh_pending_maps);
  return has_room;
}

void set_delivery(Command& command, Range bytes, std::function<void()> delivery) {
  command.delivery = std::move(delivery);
  command.delivery_position = state().deliveries.insert(bytes, &command);
}

PrivateEventPtr event_of(const model::NodePtr& node) {
  const Lock lock;
  return as_command(node).event;
}

void deliver_when_over(const model::NodePtr& node, const GatePtr& gate) {
  const PrivateEventPtr event = event_of(node);
  if (!event) return;
  event->when_over([node, gate](bool succeeded) {
    const Call own = real_call();
    const Lock lock;
    deliver(as_command(node), succeeded);
  });
}

void running(const model::NodePtr& node) {
  std::vector<std::pair<CommandPtr, PrivateEventPtr>> maps;
  {
    const Lock lock;
    if (!node->pending()) return;
    state().deliveries.for_each(kEverywhere, [&](Command* map) {
      if (map != node.get() && map->event && model::Order::happens_before(*map, *node))
        maps.emplace_back(map->shared_from_this(), map->event);
    });
  }
  for (const auto& [map, event] : maps) {
    if (event->status() != CL_COMPLETE) continue;
    const Lock lock;
    deliver(*map, true);
  }
}

void failed(const model::NodePtr& node) {
  PrivateEventPtr event;
  const Lock lock;
  deliver(as_command(node), false);
  event = std::move(as_command(node).event);
  if (event) state().commands.erase(event->handle());
}

// A command can succeed after one that has failed, even if that one waits for a user event that is still unset. So each
// map's own event decides.
void completed(const model::Nodes& nodes) {
  std::vector<std::tuple<model::NodePtr, PrivateEventPtr, bool>> maps;
  if (!this_thread.in_callback) {
    const Lock lock;
    for (const model::NodePtr& node :
         model::Order::pending_ancestry(state().deliveries.empty() ? model::Nodes() : nodes)) {
      if (as_command(node).delivery) maps.emplace_back(node, as_command(node).event, node->gated());
    }
  }
  for (const auto& [node, event, is_gated] : maps) {
    const bool succeeded = is_gated ? event->status() == CL_COMPLETE : event->wait();
    if (succeeded && !is_gated) continue;
    const Lock lock;
    deliver(as_command(node), succeeded);
  }
  retire(nodes);
}

void completed_in_callback(const model::NodePtr& node) {
  bool is_gated = false;
  {
    const Lock lock;
    is_gated = node->gated();
  }
  if (is_gated) {
    running(node);
    const Lock lock;
    deliver(as_command(node), true);
  }
  retire({node});
}

}  // namespace clsan::layer::harsh
