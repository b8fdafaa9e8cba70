#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/short_vector.h"

namespace clsan::model {

class Node;
using NodePtr = std::shared_ptr<Node>;
using Nodes = boost::container::small_vector<NodePtr, 1>;

// How a command relates to the others of its queue. On an in-order queue, every command is a full barrier.
enum class Fence : std::uint8_t {
  none,
  marker,        // follows all earlier commands and holds nothing back
  barrier,       // holds back all later commands and follows only its wait list
  full_barrier,  // both
};

// What the order remembers of one queue.
struct Lane {
  std::uint32_t id = 0;
  bool in_order = true;
  std::uint64_t last = 0;
  Nodes frontier;  // every pending command of the queue is one of these, or comes before one
  NodePtr barrier;
  std::size_t tidy_at = 16;
};

// A command or user event in the happens-before relation.
class Node {
 public:
  // Zero until the node is added.
  std::uint64_t id() const { return id_; }

  // True until the program has synchronised with it, whatever the driver has done.
  bool pending() const { return pending_; }

  // It waits, at any distance, for a user event that is not set yet.
  bool gated() const { return closed_inputs_ > 0; }

  // The same, for a node that is placed and not yet added.
  bool will_be_gated() const { return std::ranges::any_of(predecessors_, &Node::gated); }

  // Something that clsan cannot see may order it.
  bool uncertain() const { return uncertain_; }
  void mark_uncertain() { uncertain_ = true; }

  const Nodes& predecessors() const { return predecessors_; }
  const ShortVector<NodePtr>& held_back() const { return held_back_; }

 private:
  friend class Order;
  friend class PendingNodes;
  friend class NodeSummary;

  // The predecessors that order it: all but the late ones.
  std::span<const NodePtr> edges() const {
    return {predecessors_.data(), std::min<std::size_t>(edge_count_, predecessors_.size())};
  }

  std::uint64_t id_ = 0;
  std::uint32_t lane_ = 0;
  std::uint32_t path_ = 0;
  std::uint32_t closed_inputs_ = 0;
  std::uint32_t edge_count_ : 24 = 0;
  bool pending_ : 1 = true;
  bool uncertain_ : 1 = false;
  bool in_order_ : 1 = false;
  bool follows_all_ : 1 = false;
  bool holds_all_ : 1 = false;
  bool is_gate_ : 1 = false;
  bool ends_path_ : 1 = false;
  mutable bool has_clock_ : 1 = false;
  mutable Clock clock_;  // for each other path, the last node of it that comes before this one
  Nodes predecessors_;
  ShortVector<NodePtr> held_back_;
  NodePtr next_pending_;
  Node* previous_pending_ = nullptr;
};

// Of some added nodes, just enough to tell at once that an in-order queue has them all before another.
class NodeSummary {
 public:
  void add(const Node& node) {
    lane_ = node.in_order_ && (newest_ == 0 || lane_ == node.lane_) ? node.lane_ : kSeveral;
    newest_ = std::max(newest_, node.id_);
  }
  // May say no where the order says yes.
  bool all_before(const Node& later) const { return later.in_order_ && later.lane_ == lane_ && later.id_ >= newest_; }

 private:
  static constexpr std::uint32_t kSeveral = UINT32_MAX;

  std::uint32_t lane_ = kSeveral;
  std::uint64_t newest_ = 0;
};

// A list that is threaded through its nodes, and owns them.
class PendingNodes {
 public:
  class Iterator {
   public:
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = NodePtr;
    using difference_type = std::ptrdiff_t;
    using pointer = const NodePtr*;
    using reference = const NodePtr&;

    Iterator() = default;
    Iterator(const PendingNodes* list, const Node* node) : list_(list), node_(node) {}
    reference operator*() const {
      return node_->previous_pending_ ? node_->previous_pending_->next_pending_ : list_->first_;
    }
    pointer operator->() const { return &**this; }
    Iterator& operator++() { return *this = {list_, node_->next_pending_.get()}; }
    Iterator& operator--() { return *this = {list_, node_ ? node_->previous_pending_ : list_->last_}; }
    Iterator operator++(int) { return std::exchange(*this, std::next(*this)); }
    Iterator operator--(int) { return std::exchange(*this, std::prev(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    const PendingNodes* list_ = nullptr;
    const Node* node_ = nullptr;
  };

  PendingNodes() = default;
  PendingNodes(const PendingNodes&) = delete;
  PendingNodes& operator=(const PendingNodes&) = delete;
  ~PendingNodes();

  Iterator begin() const { return {this, first_.get()}; }
  Iterator end() const { return {this, nullptr}; }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  const NodePtr& back() const { return *std::prev(end()); }
  const NodePtr& front() const { return first_; }
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  void push_back(const NodePtr& node);
  NodePtr take(Node& node);

 private:
  NodePtr first_;
  Node* last_ = nullptr;
  std::size_t size_ = 0;
};

// Happens-before between commands, and between commands and the host.
//
// Edges are explicit, so completion is exact and costs each node one visit. For queries the graph is cut into paths:
// a node continues the path that one of its predecessors ends, whatever their queues. Most queries stay on one path or
// cross one edge. The others go to vector clocks over paths, which are worked out when first needed.
class Order {
 public:
  // At the start of the enqueue call: a command follows only those whose calls had returned by then.
  void place(Node& node, const Lane& lane, Fence fence, const Nodes& waits) const;

  // Once the driver has accepted the command.
  void add(const NodePtr& node, Lane& lane);

  void add_gate(const NodePtr& gate);

  // Returns the commands that nothing holds back any more.
  std::vector<NodePtr> open_gate(const NodePtr& gate);

  bool has_closed_gate() const { return closed_gates_ > 0; }

  // By any order. While this stays the same, so does gated() of every node.
  static std::uint64_t gates_opened();

  // An edge learned late, as from a signal enqueued after its wait. It counts for completion alone.
  static void add_late_edge(const NodePtr& from, Node& to);

  // `earlier` must have been added, and `later` placed. What the host has synchronised with comes before everything.
  // Once clocks take up `clock_bytes`, the same answers come from searches.
  static bool happens_before(const Node& earlier, const Node& later, std::size_t clock_bytes = 32 << 20);

  // Whether `node` waits for an unset user event that `other` does not wait for.
  static bool has_own_gate(const Node& node, const Node& other);

  // The host has seen these finish. Returns all that stopped being pending, oldest first.
  std::vector<NodePtr> complete(const Nodes& nodes);

  // The pending ones among `nodes` and all that they follow, but for what lies behind one that `go_on` refuses.
  static std::vector<NodePtr> pending_ancestry(const Nodes& nodes, bool (*go_on)(const NodePtr&) = nullptr);

  std::uint64_t last_id() const { return last_id_; }

  // Oldest first, without user events.
  const PendingNodes& pending() const { return pending_; }

 private:
  static bool covers(const Node& later, const Node& earlier);
  static void make_clock(const Node& node);
  static bool make_clocks(const Node& last, std::size_t clock_bytes);
  static bool search(const Node& earlier, const Node& later);
  static void also_follow(Node& node, const Node& other);
  void join_path(Node& node);
  std::uint32_t new_path();

  std::uint64_t last_id_ = 0;
  std::size_t closed_gates_ = 0;
  std::uint32_t path_count_ = 0;
  // A number is used again once its path is complete. What old clocks say of it is then below every id on it.
  std::vector<std::uint32_t> spare_paths_;
  PendingNodes pending_;
};

}  // namespace clsan::model
