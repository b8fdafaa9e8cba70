#include "model/order.h"

#include <algorithm>
#include <atomic>
#include <unordered_set>
#include <utility>

namespace clsan::model {
namespace {

// A node with more edges answers from a clock of its own.
constexpr std::size_t kFewEdges = 8;

constinit std::atomic<std::uint64_t> gate_openings = 0;

template <class Predicate>
void remove_nodes(Nodes& nodes, Predicate predicate) {
  const NodePtr* const kept = std::remove_if(nodes.data(), nodes.data() + nodes.size(), predicate);
  for (auto count = nodes.data() + nodes.size() - kept; count > 0; --count) nodes.pop_back();
}

}  // namespace

// Newest first, since each node keeps its predecessors alive.
PendingNodes::~PendingNodes() {
  while (last_) take(*last_)->predecessors_.clear();
}

void PendingNodes::push_back(const NodePtr& node) {
  (last_ ? last_->next_pending_ : first_) = node;
  node->previous_pending_ = std::exchange(last_, node.get());
  ++size_;
}

NodePtr PendingNodes::take(Node& node) {
  Node* const previous = node.previous_pending_;
  (node.next_pending_ ? node.next_pending_->previous_pending_ : last_) = previous;
  --size_;
  return std::exchange(previous ? previous->next_pending_ : first_, std::move(node.next_pending_));
}

void Order::place(Node& node, const Lane& lane, Fence fence, const Nodes& waits) const {
  node.lane_ = lane.id;
  node.in_order_ = lane.in_order;
  node.follows_all_ = lane.in_order || fence == Fence::marker || fence == Fence::full_barrier;
  node.holds_all_ = fence == Fence::barrier || fence == Fence::full_barrier;
  const auto follow = [&](const NodePtr& earlier) {
    if (!earlier || !earlier->pending_) return;
    node.predecessors_.push_back(earlier);
    if (earlier->uncertain_) node.uncertain_ = true;
  };
  std::ranges::for_each(waits, follow);
  if (node.follows_all_) {
    std::ranges::for_each(lane.frontier, follow);
  } else {
    follow(lane.barrier);
  }
  node.edge_count_ = node.predecessors_.size();
}

std::uint32_t Order::new_path() {
  if (spare_paths_.empty()) {
    // Completion must not need memory to give a number back.
    if (spare_paths_.capacity() <= path_count_) spare_paths_.reserve(2 * path_count_ + 16);
    return path_count_++;
  }
  const std::uint32_t path = spare_paths_.back();
  spare_paths_.pop_back();
  return path;
}

// The edges from the node's own queue are the last ones. Taking those first keeps an in-order queue on one path.
void Order::join_path(Node& node) {
  const auto edges = node.edges();
  const auto open = std::find_if(edges.rbegin(), edges.rend(), [](const NodePtr& each) { return each->ends_path_; });
  node.path_ = open == edges.rend() ? new_path() : (*open)->path_;
  if (open != edges.rend()) (*open)->ends_path_ = false;
  node.ends_path_ = true;
}

void Order::add(const NodePtr& node, Lane& lane) {
  join_path(*node);
  node->id_ = ++last_id_;
  pending_.push_back(node);
  for (const NodePtr& earlier : node->predecessors_) {
    if (!earlier->gated()) continue;
    earlier->held_back_.push_back(node);
    ++node->closed_inputs_;
  }

  if (node->follows_all_) {
    // What other threads enqueued during this call stays on the frontier: the driver may have put it second.
    std::uint64_t followed = 0;
    for (const NodePtr& earlier : node->edges()) followed = std::max(followed, earlier->id_);
    remove_nodes(lane.frontier, [&](const NodePtr& other) { return other->id_ <= followed || !other->pending_; });
    if (lane.in_order) {
      for (const NodePtr& other : lane.frontier) also_follow(*node, *other);
    }
  } else if (lane.frontier.size() >= lane.tidy_at) {
    remove_nodes(lane.frontier, [](const NodePtr& other) { return !other->pending_; });
    lane.tidy_at = 2 * lane.frontier.size() + 16;
  }
  lane.frontier.push_back(node);
  lane.last = node->id_;
  if (!lane.in_order && node->holds_all_) lane.barrier = node;
}

// An order without an edge, which therefore counts for queries and not for completion.
void Order::also_follow(Node& node, const Node& other) {
  make_clocks(node, SIZE_MAX);
  make_clocks(other, SIZE_MAX);
  node.clock_.merge(other.clock_);
  node.clock_.merge({other.path_, other.id_});
}

// Its path is never continued, since a command behind it can be completed first.
void Order::add_gate(const NodePtr& gate) {
  gate->path_ = new_path();
  gate->id_ = ++last_id_;
  gate->is_gate_ = true;
  gate->closed_inputs_ = 1;
  ++closed_gates_;
}

std::vector<NodePtr> Order::open_gate(const NodePtr& gate) {
  std::vector<NodePtr> opened;
  if (gate->is_gate_ && gate->pending_) spare_paths_.push_back(gate->path_);
  closed_gates_ -= std::exchange(gate->closed_inputs_, 0);
  gate->pending_ = false;
  gate_openings.fetch_add(1, std::memory_order_relaxed);
  const auto release = [&](Node& holder) {
    for (NodePtr& held : std::exchange(holder.held_back_, {})) {
      if (--held->closed_inputs_ == 0) opened.push_back(std::move(held));
    }
  };
  release(*gate);
  for (std::size_t next = 0; next < opened.size(); ++next) release(*opened[next]);  // NOLINT(modernize-loop-convert)
  return opened;
}

std::uint64_t Order::gates_opened() { return gate_openings.load(std::memory_order_relaxed); }

void Order::add_late_edge(const NodePtr& from, Node& to) {
  if (to.pending_) to.predecessors_.push_back(from);
}

// Exact if `later` has its clock. Both are pending and added.
bool Order::covers(const Node& later, const Node& earlier) {
  return (later.path_ == earlier.path_ ? later.id_ : later.clock_.at(earlier.path_)) >= earlier.id_;
}

void Order::make_clock(const Node& node) {
  const Node* before = nullptr;  // on its own path
  for (const NodePtr& each : node.edges()) {
    if (each->pending_ && each->path_ == node.path_ && (!before || each->id_ > before->id_)) before = each.get();
  }
  if (before) node.clock_ = before->clock_;
  for (const NodePtr& each : node.edges()) {
    if (!each->pending_ || covers(node, *each)) continue;
    node.clock_.merge(each->clock_);
    node.clock_.merge({each->path_, each->id_});
  }
  node.has_clock_ = true;
}

// For `last` and all that it follows. False if that needs too much memory.
bool Order::make_clocks(const Node& last, std::size_t clock_bytes) {
  boost::container::small_vector<const Node*, 16> todo{&last};
  while (!last.has_clock_) {
    if (Clock::bytes_in_use() >= clock_bytes) return false;
    const Node& node = *todo.back();
    if (!node.has_clock_) {
      for (const NodePtr& each : node.edges()) {
        if (each->pending_ && !each->has_clock_) todo.push_back(each.get());
      }
      if (todo.back() != &node) continue;
      make_clock(node);
    }
    todo.pop_back();
  }
  return true;
}

bool Order::happens_before(const Node& earlier, const Node& later, std::size_t clock_bytes) {
  if (!earlier.pending_ || &earlier == &later) return true;
  if (earlier.id_ == 0) return false;
  if (later.id_ != 0) {
    if (later.id_ < earlier.id_) return false;
    if (later.in_order_ && later.lane_ == earlier.lane_ && !earlier.is_gate_) return true;
    if (!later.pending_) return false;
    if (later.edges().size() > kFewEdges) make_clocks(later, clock_bytes);
    if (later.has_clock_ || later.path_ == earlier.path_) return covers(later, earlier);
  }
  const auto may_lead_there = [&](const NodePtr& each) { return each->pending_ && each->id_ >= earlier.id_; };
  for (const NodePtr& each : later.edges()) {
    if (may_lead_there(each) && covers(*each, earlier)) return true;
  }
  for (const NodePtr& each : later.edges()) {
    if (!may_lead_there(each) || each->has_clock_) continue;
    if (!make_clocks(*each, clock_bytes)) return search(earlier, later);
  }
  return std::ranges::any_of(later.edges(),
                             [&](const NodePtr& each) { return may_lead_there(each) && covers(*each, earlier); });
}

bool Order::search(const Node& earlier, const Node& later) {
  std::vector<const Node*> todo{&later};
  std::unordered_set<const Node*> seen;
  while (!todo.empty()) {
    const Node* node = todo.back();
    todo.pop_back();
    for (const NodePtr& each : node->edges()) {
      if (!each->pending_ || each->id_ < earlier.id_) continue;
      if (covers(*each, earlier)) return true;
      if (!each->has_clock_ && seen.insert(each.get()).second) todo.push_back(each.get());
    }
  }
  return false;
}

bool Order::has_own_gate(const Node& node, const Node& other) {
  if (!node.gated()) return false;
  const auto is_gated = [](const NodePtr& each) { return each->gated(); };
  return std::ranges::any_of(pending_ancestry(node.predecessors_, is_gated), [&](const NodePtr& ancestor) {
    return ancestor->is_gate_ && !happens_before(*ancestor, other);
  });
}

std::vector<NodePtr> Order::complete(const Nodes& nodes) {
  std::vector<NodePtr> done;
  const auto finish = [&](const NodePtr& node) {
    if (!node || !node->pending_ || node->is_gate_ || node->id_ == 0) return;
    NodePtr& entry = done.emplace_back();
    entry = pending_.take(*node);
    node->pending_ = false;
    if (node->ends_path_) spare_paths_.push_back(node->path_);
    node->ends_path_ = false;
  };
  std::ranges::for_each(nodes, finish);
  for (std::size_t next = 0; next < done.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    Node& node = *done[next];
    std::ranges::for_each(node.predecessors_, finish);
    node.predecessors_.clear();
    node.clock_ = {};
  }
  // Low numbers keep clocks shallow.
  if (pending_.empty() && closed_gates_ == 0) {
    spare_paths_.clear();
    path_count_ = 0;
  }
  // A chain is found newest first, and a frontier oldest first.
  if (done.size() > 1 && done.front()->id_ > done.back()->id_) std::ranges::reverse(done);
  if (!std::ranges::is_sorted(done, {}, &Node::id_)) std::ranges::sort(done, {}, &Node::id_);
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
