#include "layer/driver/harsh/delay.h"

#include <map>

#include "layer/driver/harsh/stalls.h"

namespace clsan::layer::harsh {
namespace {

constexpr std::size_t kMostHeld = 1024;
constexpr std::size_t kMostKeptBytes = 64 << 20;

struct Held {
  std::map<std::uint64_t, CommandPtr> commands;     // by id
  std::map<std::uint64_t, GatePtr> awaiting_turns;  // started, but behind one that they do not follow
  bool may_overtake = true;
  std::vector<std::shared_ptr<void>> references;
  std::size_t bytes = 0;
};

Held& held() {
  static auto* const all = new Held;
  return *all;
}

bool is_earlier(const model::NodePtr& a, const model::NodePtr& b) { return a->id() < b->id(); }

// Of that queue, or of all for null.
void add_held_before(const model::Node& node, const Queue* queue, model::Nodes& nodes) {
  for (const auto& [id, command] : held().commands) {
    if (id >= node.id()) break;
    if (!command->started && (!queue || command->queue.get() == queue)) nodes.push_back(command);
  }
}

// Adds those that have not started, each after all that it follows, and otherwise the latest first.
void add_in_reverse(model::Nodes nodes, std::vector<model::NodePtr>& order) {
  std::vector<std::pair<model::NodePtr, bool>> todo;
  const auto push = [&](model::Nodes& some) {
    std::ranges::sort(some, is_earlier);
    for (model::NodePtr& node : some) todo.emplace_back(std::move(node), false);
  };
  if (!held().may_overtake && !nodes.empty())
    add_held_before(**std::ranges::max_element(nodes, is_earlier), nullptr, nodes);
  push(nodes);
  while (!todo.empty()) {
    auto [node, is_ready] = std::move(todo.back());
    todo.pop_back();
    if (is_ready) {
      order.push_back(std::move(node));
    } else if (node->pending() && !std::exchange(as_command(node).started, true)) {
      const Command& command = as_command(node);
      nodes = command.predecessors();
      if (command.may_follow_all) add_held_before(command, command.queue.get(), nodes);
      todo.emplace_back(std::move(node), true);
      push(nodes);
    }
  }
}

void take_turn(std::uint64_t id) {
  decltype(Held::awaiting_turns)::node_type gate;
  const Lock lock;
  gate = held().awaiting_turns.extract(id);
}

}  // namespace

void hold(const CommandPtr& command, GatePtr gate) {
  held().commands.emplace(command->id(), command);
  command->held = std::move(gate);
}

GatePtr let_go_of(Command& command) {
  GatePtr gate = std::move(command.held);
  held().commands.erase(command.id());
  if (held().commands.empty()) {
    held().references.clear();
    held().bytes = 0;
  }
  return gate;
}

bool holds_too_much() {
  return held().commands.size() + held().references.size() > kMostHeld || held().bytes > kMostKeptBytes;
}

bool holds_any() { return !held().commands.empty(); }

void keep_while_held(std::shared_ptr<void> reference, std::size_t bytes) {
  held().references.push_back(std::move(reference));
  held().bytes += bytes;
}

bool overtakes_any(const Command& command) {
  const auto has_earlier = [&](const auto& by_id) { return !by_id.empty() && by_id.begin()->first < command.id(); };
  return has_earlier(held().commands) || has_earlier(held().awaiting_turns);
}

model::Nodes held_though_flushed() {
  model::Nodes flushed;
  for (const auto& [id, command] : held().commands) {
    if (id <= command->queue->flushed_through) flushed.push_back(command);
  }
  return flushed;
}

model::Nodes observe(const CommandPtr& command) {
  if (!command || !command->queue || command->started) return {};
  if (command->id() <= command->queue->flushed_through) return {command};
  if (!std::exchange(command->is_observed, true)) command->queue->observed.push_back(command);
  return {};
}

model::Nodes flush(cl_command_queue handle) {
  const auto found = state().queues.find(handle);
  if (found == state().queues.end()) return {};
  Queue& queue = *found->second;
  queue.flushed_through = queue.lane.last;
  if (holds_any()) watch_for_stalls();
  return std::exchange(queue.observed, {});
}

void start(model::Nodes needed, model::Nodes afterwards) {
  if (needed.empty() && afterwards.empty()) return;
  std::vector<GatePtr> gates;
  std::vector<std::pair<std::uint64_t, PrivateEventPtr>> turns;
  {
    const Lock lock;
    std::vector<model::NodePtr> order;
    add_in_reverse(std::move(needed), order);
    add_in_reverse(std::move(afterwards), order);
    const Command* last = nullptr;
    for (const model::NodePtr& node : order) {
      Command& command = as_command(node);
      if (command.held && last && !model::Order::happens_before(*last, command)) {
        turns.emplace_back(command.id(), last->event);
        held().awaiting_turns[command.id()] = let_go_of(command);
      } else if (command.held) {
        gates.push_back(let_go_of(command));
      }
      if (command.event && !command.gated() && !command.uncertain() && held().may_overtake) last = &command;
    }
    if (std::ranges::any_of(order, [](const model::NodePtr& node) { return overtakes_any(as_command(node)); }))
      watch_for_stalls();
  }
  for (GatePtr& gate : gates) gate = nullptr;
  for (const auto& [id, previous] : turns) previous->when_over([id = id](bool) { take_turn(id); });
}

void start_all() {
  model::Nodes all;
  {
    const Lock lock;
    for (const auto& [key, command] : held().commands) all.push_back(command);
  }
  start(std::move(all));
}

void stop_overtaking() {
  decltype(Held::awaiting_turns) gates;
  {
    const Lock lock;
    held().may_overtake = false;
    gates.swap(held().awaiting_turns);
  }
  start_all();
}

}  // namespace clsan::layer::harsh
