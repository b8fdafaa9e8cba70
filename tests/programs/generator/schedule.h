// Enqueues commands and lets the host at memory, each after all that it conflicts with, in some legal way.
#pragma once

#include <functional>
#include <future>
#include <thread>

#include "generator/device.h"
#include "generator/memory.h"

// The arguments that all enqueue calls share.
struct Call {
  cl_command_queue queue;
  cl_bool blocking;
  cl_uint count;
  const cl_event* waits;
  cl_event* done;
};

struct Command {
  std::string name;
  std::vector<Access> accesses;  // a transfer's host side comes last
  std::function<cl_int(const Call&)> call;
  std::function<void()> effect;  // on the model
  bool exact = false;            // see Use
  bool blocking = false;
  bool is_write = false;
};

class Schedule {
 public:
  Schedule(const Device& cl, Dice& dice);
  ~Schedule();

  size_t some_queue() { return dice_.below(queues_.size()); }

  NodeId enqueue(const Command& command);
  NodeId enqueue_without_waiting(const Command& command, size_t queue) { return issue(command, queue, {}); }

  // Returns when the host may make this access.
  void await(const Access& access);
  void await(NodeId node);
  void await_everything();
  bool host_has_seen(NodeId node) const { return order_.known()[node]; }

  // Has a callback or another thread do `work`, which makes this access, once it may.
  bool can_delegate() const;
  void delegate(const Access& access, const std::string& name, std::function<void()> work);

  // A flush, a barrier or the like, which nothing asked for.
  void do_something_needless();

  // From here on the program learns of a completion only where the model notes it, and runs no code beside its own
  // thread. So the model knows exactly what is pending.
  void calm_down();
  bool calm() const { return calm_; }

  // The earlier uses that conflict with `access` and are not before the host, or before a command of `queue`.
  std::vector<Use> unordered_with(const Access& access, std::optional<size_t> queue = std::nullopt) const;

 private:
  using Nodes = std::vector<NodeId>;

  struct Node {
    cl_event event = nullptr;
    std::optional<size_t> queue;         // none for a user event
    bool event_needed = false;           // by a thread or a gate
    std::optional<Nodes> gate;           // an unset user event, which the host is to set once it has seen these
    std::shared_future<void> delegated;  // a user event that a callback or a thread sets
  };

  bool may_use(Feature feature) const { return cl_.has(feature) && !calm_; }

  NodeId issue(const Command& command, size_t queue, const Nodes& listed, Order::Role role = Order::Role::work);
  NodeId add_marker(size_t queue, const Nodes& listed = {});
  void add_barrier(size_t queue, const Nodes& listed = {});
  NodeId add_user_event(const Nodes& awaited);
  NodeId add_gate(const Nodes& awaited);
  NodeId add_delegate(NodeId trigger, const std::string& name, std::function<void()> work);

  Nodes conflicts(const std::vector<Access>& accesses) const;
  Nodes order_after(const Nodes& earlier, size_t queue);
  NodeId with_event(NodeId node);
  void flush_for(NodeId node, std::optional<size_t> waiting_queue = std::nullopt);

  void open_gates(NodeSet among);
  void await_event(NodeId node);
  void finish(size_t queue);

  const Device& cl_;
  Dice& dice_;
  Order order_;
  std::vector<cl_command_queue> queues_;
  std::vector<Node> nodes_;
  std::vector<std::thread> threads_;
  bool calm_ = false;
};

inline std::string node_name(NodeId node) { return "#" + std::to_string(node); }
