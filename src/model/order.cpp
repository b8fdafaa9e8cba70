#include "model/order.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace clsan::model {
namespace {

bool follows_all(Fence fence) { return fence == Fence::marker || fence == Fence::full_barrier; }
bool holds_all(Fence fence) { return fence == Fence::barrier || fence == Fence::full_barrier; }

template <class Predicate>
void remove_nodes(Nodes& nodes, Predicate predicate) {
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(), predicate), nodes.end());
}

}  // namespace

void Order::advance_clock(Node& node, Node::Prefix prefix) const {
  if (pending_.empty() || prefix.through < pending_.front()->id_) return;
  for (Node::Prefix& known : node.clock_) {
    if (known.lane != prefix.lane) continue;
    known.through = std::max(known.through, prefix.through);
    return;
  }
  node.clock_.push_back(prefix);
}

void Order::place(Node& node, const Lane& lane, Fence fence, const Nodes& waits) const {
  node.lane_ = lane.id;
  node.in_order_ = lane.in_order;
  node.fence_ = lane.in_order ? Fence::full_barrier : fence;
  const auto follow = [&](const NodePtr& earlier) {
    if (!earlier || !earlier->pending_) return;
    node.predecessors_.push_back(earlier);
    node.uncertain_ |= earlier->uncertain_;
    for (const Node::Prefix prefix : earlier->clock_) advance_clock(node, prefix);
  };
  std::ranges::for_each(waits, follow);
  if (follows_all(node.fence_)) {
    std::ranges::for_each(lane.frontier, follow);
    advance_clock(node, {lane.id, lane.last});
  } else {
    follow(lane.barrier);
  }
}

void Order::add(const NodePtr& node, Lane& lane) {
  node->id_ = ++last_id_;
  node->position_ = pending_.insert(pending_.end(), node);
  for (const NodePtr& earlier : node->predecessors_) {
    if (!earlier->gated()) continue;
    earlier->held_back_.push_back(node);
    ++node->closed_inputs_;
  }

  if (follows_all(node->fence_)) {
    // What other threads enqueued during this call stays on the frontier: the driver may have put it second.
    const auto own = std::ranges::find(node->clock_, lane.id, &Node::Prefix::lane);
    const std::uint64_t followed = own == node->clock_.end() ? 0 : own->through;
    remove_nodes(lane.frontier, [&](const NodePtr& other) { return other->id_ <= followed || !other->pending_; });
  } else if (lane.frontier.size() >= lane.tidy_at) {
    remove_nodes(lane.frontier, [](const NodePtr& other) { return !other->pending_; });
    lane.tidy_at = 2 * lane.frontier.size() + 16;
  }
  lane.frontier.push_back(node);
  lane.last = node->id_;
  if (lane.in_order) {
    advance_clock(*node, {lane.id, node->id_});
  } else if (holds_all(node->fence_)) {
    lane.barrier = node;
  }
}

void Order::add_gate(const NodePtr& gate) {
  gate->id_ = ++last_id_;
  gate->closed_inputs_ = 1;
  ++closed_gates_;
  gate->position_ = pending_.end();
}

std::vector<NodePtr> Order::open_gate(const NodePtr& gate) {
  std::vector<NodePtr> opened;
  closed_gates_ -= std::exchange(gate->closed_inputs_, 0);
  gate->pending_ = false;
  const auto release = [&](Node& holder) {
    for (NodePtr& held : std::exchange(holder.held_back_, {})) {
      if (--held->closed_inputs_ == 0) opened.push_back(std::move(held));
    }
  };
  release(*gate);
  for (std::size_t next = 0; next < opened.size(); ++next) release(*opened[next]);  // NOLINT(modernize-loop-convert)
  return opened;
}

void Order::add_late_edge(const NodePtr& from, Node& to) {
  if (to.pending_) to.predecessors_.push_back(from);
}

bool Order::clock_covers(const Node& later, const Node& earlier) {
  return std::ranges::any_of(
      later.clock_, [&](Node::Prefix prefix) { return prefix.lane == earlier.lane_ && prefix.through >= earlier.id_; });
}

bool Order::happens_before(const Node& earlier, const Node& later) {
  if (!earlier.pending_ || &earlier == &later || clock_covers(later, earlier)) return true;
  return !earlier.in_order_ && search(earlier, later);
}

// Answers are remembered, so that a long chain of commands that all ask about one early command stays linear.
bool Order::search(const Node& earlier, const Node& later) {
  auto& known = earlier.known_to_precede_;
  std::vector<const Node*> todo{&later};
  std::unordered_set<const Node*> seen;
  bool found = false;
  while (!found && !todo.empty()) {
    const Node* node = todo.back();
    todo.pop_back();
    for (const NodePtr& next : node->predecessors_) {
      if (next->id_ < earlier.id_ || !next->pending_) continue;
      if (next.get() == &earlier) {
        found = true;
      } else if (known && known->contains(next->id_)) {
        found = found || known->at(next->id_);
      } else if (seen.insert(next.get()).second) {
        todo.push_back(next.get());
      }
    }
  }
  if (!seen.empty()) {
    if (!known) known = std::make_unique<std::unordered_map<std::uint64_t, bool>>();
    known->emplace(later.id_, found);
  }
  return found;
}

bool Order::has_own_gate(const Node& node, const Node& other) {
  if (!node.gated()) return false;
  const std::vector<NodePtr> shared = pending_ancestry(other.predecessors_);
  return std::ranges::any_of(pending_ancestry(node.predecessors_), [&](const NodePtr& ancestor) {
    return ancestor->lane_ == 0 && std::ranges::find(shared, ancestor) == shared.end();
  });
}

std::vector<NodePtr> Order::complete(const Nodes& nodes) {
  std::vector<NodePtr> done;
  const auto finish = [&](const NodePtr& node) {
    if (!node || !node->pending_ || node->position_ == pending_.end()) return;
    node->pending_ = false;
    done.push_back(node);
  };
  std::ranges::for_each(nodes, finish);
  for (std::size_t next = 0; next < done.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    Node& node = *done[next];
    std::ranges::for_each(node.predecessors_, finish);
    node.predecessors_.clear();
    node.known_to_precede_.reset();
    pending_.erase(node.position_);
  }
  std::ranges::sort(done, {}, &Node::id_);
  return done;
}

std::vector<NodePtr> Order::pending_ancestry(const Nodes& nodes, bool (*go_on)(const NodePtr&)) {
  std::vector<NodePtr> found;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](const NodePtr& node) {
    if (node && node->pending_ && seen.insert(node.get()).second) found.push_back(node);
  };
  std::ranges::for_each(nodes, visit);
  for (std::size_t next = 0; next < found.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    if (!go_on || go_on(found[next])) std::ranges::for_each(found[next]->predecessors_, visit);
  }
  return found;
}

}  // namespace clsan::model
