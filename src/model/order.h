#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

namespace clsan::model {

class Node;
using NodePtr = std::shared_ptr<Node>;
using Nodes = boost::container::small_vector<NodePtr, 2>;

// How a command relates to the others of its queue. On an in-order queue, every command is a full barrier.
enum class Fence {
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
  virtual ~Node() = default;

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
  const std::vector<NodePtr>& held_back() const { return held_back_; }

 private:
  friend class Order;

  // Every command of `lane` up to `through` comes before this node, or is this node.
  struct Prefix {
    std::uint32_t lane;
    std::uint64_t through;
  };

  std::uint64_t id_ = 0;
  std::uint32_t lane_ = 0;
  std::uint32_t closed_inputs_ = 0;
  bool pending_ = true;
  bool uncertain_ = false;
  bool in_order_ = false;
  Fence fence_ = Fence::none;
  Nodes predecessors_;
  boost::container::small_vector<Prefix, 2> clock_;
  std::vector<NodePtr> held_back_;
  mutable std::unique_ptr<std::unordered_map<std::uint64_t, bool>> known_to_precede_;
  std::list<NodePtr>::iterator position_;
};

// Happens-before between commands, and between commands and the host.
//
// Edges are explicit, so completion is exact and costs each node one visit. A vector clock over queues answers most
// queries at once; only a command of an out-of-order queue that no barrier covers needs a search.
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

  // An edge learned late, as from a signal enqueued after its wait. It counts for completion alone.
  static void add_late_edge(const NodePtr& from, Node& to);

  // Both must have been added. What the host has synchronised with comes before everything.
  static bool happens_before(const Node& earlier, const Node& later);

  // Whether `node` waits for an unset user event that `other` does not wait for.
  static bool has_own_gate(const Node& node, const Node& other);

  // The host has seen these finish. Returns all that stopped being pending, oldest first.
  std::vector<NodePtr> complete(const Nodes& nodes);

  // The pending ones among `nodes` and all that they follow, but for what lies behind one that `go_on` refuses.
  static std::vector<NodePtr> pending_ancestry(const Nodes& nodes, bool (*go_on)(const NodePtr&) = nullptr);

  // Oldest first, without user events.
  const std::list<NodePtr>& pending() const { return pending_; }

 private:
  static bool clock_covers(const Node& later, const Node& earlier);
  static bool search(const Node& earlier, const Node& later);
  void advance_clock(Node& node, Node::Prefix prefix) const;

  std::uint64_t last_id_ = 0;
  std::size_t closed_gates_ = 0;
  std::list<NodePtr> pending_;
};

}  // namespace clsan::model
