// Happens-before, as the specification defines it. It calls no OpenCL function and shares no code with clsan.
#pragma once

#include <bitset>
#include <vector>

using NodeId = size_t;  // of a command or a user event
using NodeSet = std::bitset<2048>;

class Order {
 public:
  enum class Role { work, marker, barrier };

  void add_queue(bool in_order) { queues_.push_back({in_order}); }
  NodeId add_command(size_t queue, Role role, const std::vector<NodeId>& listed);
  // Whoever sets it has first seen `awaited` complete.
  NodeId add_user_event(const std::vector<NodeId>& awaited);

  void host_saw(NodeId node) { known_ |= nodes_[node].through; }
  void host_finished(size_t queue) { known_ |= queues_[queue].all.through; }

  // What has ended before the host's next step.
  const NodeSet& known() const { return known_; }
  // What will have ended before a command with this wait list starts.
  NodeSet before(size_t queue, const std::vector<NodeId>& listed) const;

  bool has_pending_barrier(size_t queue) const {
    return !queues_[queue].in_order && (queues_[queue].fence & ~known_).any();
  }

  // What a wait may depend on. That is more than it proves: a driver may run any queue in order.
  const NodeSet& may_hold_up(NodeId node) const { return nodes_[node].holding_up; }
  const NodeSet& may_hold_up_queue(size_t queue) const { return queues_[queue].all.holding_up; }

 private:
  struct Ancestry {
    NodeSet through;  // the node and all before it
    NodeSet holding_up;
  };
  struct Queue {
    bool in_order;
    NodeSet fence;  // what every later command follows
    Ancestry all;
  };

  NodeId add(Ancestry ancestry, const std::vector<NodeId>& listed);

  std::vector<Ancestry> nodes_;
  std::vector<Queue> queues_;
  NodeSet known_;
};
