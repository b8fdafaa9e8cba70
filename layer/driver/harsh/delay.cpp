#include "layer/driver/harsh/delay.h"

namespace clsan::layer::harsh {
namespace {

constexpr std::size_t kMostHeld = 1024;
constexpr std::size_t kMostKeptBytes = 64 << 20;

struct Held {
  std::unordered_map<const Command*, CommandPtr> commands;
  std::vector<std::shared_ptr<void>> references;
  std::size_t bytes = 0;
};

Held& held() {
  static auto* const all = new Held;
  return *all;
}

bool is_earlier(const model::NodePtr& a, const model::NodePtr& b) { return a->id() < b->id(); }

// Adds those that have not started, each after all that it follows, and otherwise the latest first.
void add_in_reverse(model::Nodes nodes, std::vector<model::NodePtr>& order) {
  std::vector<std::pair<model::NodePtr, bool>> todo;
  const auto push = [&](model::Nodes& some) {
    std::ranges::sort(some, is_earlier);
    for (model::NodePtr& node : some) todo.emplace_back(std::move(node), false);
  };
  push(nodes);
  while (!todo.empty()) {
    auto [node, is_ready] = std::move(todo.back());
    todo.pop_back();
    if (is_ready) {
      order.push_back(std::move(node));
    } else if (node->pending() && !std::exchange(as_command(node).started, true)) {
      nodes = node->predecessors();
      todo.emplace_back(std::move(node), true);
      push(nodes);
    }
  }
}

}  // namespace

void hold(const CommandPtr& command, GatePtr gate) {
  held().commands.emplace(command.get(), command);
  command->held = std::move(gate);
}

GatePtr let_go_of(Command& command) {
  GatePtr gate = std::move(command.held);
  held().commands.erase(&command);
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
  return std::exchange(queue.observed, {});
}

void start(model::Nodes needed, model::Nodes afterwards) {
  if (needed.empty() && afterwards.empty()) return;
  std::vector<std::pair<GatePtr, PrivateEventPtr>> turns;
  {
    const Lock lock;
    std::vector<model::NodePtr> order;
    add_in_reverse(std::move(needed), order);
    add_in_reverse(std::move(afterwards), order);
    const Command* last = nullptr;
    for (const model::NodePtr& node : order) {
      Command& command = as_command(node);
      const bool needs_turn = command.held && last && !model::Order::happens_before(*last, command);
      if (command.held) turns.emplace_back(let_go_of(command), needs_turn ? last->event : nullptr);
      if (command.event && !command.gated() && !command.uncertain()) last = &command;
    }
  }
  for (auto& [gate, previous] : turns) {
    if (previous) previous->when_over([gate = gate](bool) {});
    gate = nullptr;
  }
}

void start_all() {
  model::Nodes all;
  {
    const Lock lock;
    for (const auto& [key, command] : held().commands) all.push_back(command);
  }
  start(std::move(all));
}

}  // namespace clsan::layer::harsh
