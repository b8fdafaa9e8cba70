#include "generator/order.h"

NodeId Order::add(Ancestry ancestry, const std::vector<NodeId>& listed) {
  ancestry.through |= known_;
  for (const NodeId earlier : listed) {
    ancestry.through |= nodes_[earlier].through;
    ancestry.holding_up |= nodes_[earlier].holding_up;
  }
  const NodeId node = nodes_.size();
  ancestry.through.set(node);
  ancestry.holding_up.set(node);
  nodes_.push_back(ancestry);
  return node;
}

NodeId Order::add_command(size_t queue, Role role, const std::vector<NodeId>& listed) {
  Queue& own = queues_[queue];
  const bool follows_all = role != Role::work && listed.empty();
  const NodeId node = add({follows_all ? own.all.through : own.fence, own.all.holding_up}, listed);
  own.all.through |= nodes_[node].through;
  own.all.holding_up |= nodes_[node].holding_up;
  if (own.in_order || role == Role::barrier) own.fence = nodes_[node].through;
  return node;
}

NodeId Order::add_user_event(const std::vector<NodeId>& awaited) { return add({}, awaited); }

NodeSet Order::before(size_t queue, const std::vector<NodeId>& listed) const {
  NodeSet found = known_ | queues_[queue].fence;
  for (const NodeId earlier : listed) found |= nodes_[earlier].through;
  return found;
}
