#pragma once

#include "layer/driver/harsh/state.h"

namespace clsan::layer::harsh {

// The way of every command through the harsh driver. The real one gets it at once and never blocking, behind a gate if
// it must not start yet.
class Enqueue {
 public:
  // When a command starts that nothing waits for.
  enum class Start { when_observed, when_flushed, at_once };

  Enqueue(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done, cl_bool blocking = CL_FALSE);

  // Calls the real driver with these last three arguments, and returns its status.
  using Forward = std::function<cl_int(cl_uint, const cl_event*, cl_event*)>;
  cl_int run(const Forward& forward);

  // False if the real driver should refuse the queue or the wait list. None of the steps below is taken then.
  bool is_usual() const { return context_ && list_is_valid_; }

  // For `before_forwarding`: whether nothing can touch these bytes before this command, not even the host behind a user
  // event.
  bool is_idle(Range bytes) const;

  Traits traits;
  Start start = Start::when_observed;
  bool may_be_held = true;
  model::Fence fence = model::Fence::none;
  model::NodePtr also_after;

  // The host's memory that it may touch.
  boost::container::small_vector<Range, 2> host;
  bool reaches_any_memory = false;
  bool may_wait_for_host = false;
  bool maps_or_unmaps = false;

  // Under the lock, before the command counts as a user of `host`.
  std::function<void()> before_forwarding;
  // Under the lock, before it can start.
  std::function<void(const CommandPtr&)> when_accepted;
  // Both hold the command back until they have run: as soon as it is accepted, and just before it starts.
  std::function<void()> first_step;
  std::function<void()> last_step;

 private:
  void place();
  cl_int close_gate();
  cl_int forward_watched(const Forward& forward, cl_event& event);
  model::Nodes add(cl_event event);
  void withdraw();

  cl_command_queue handle_;
  std::vector<cl_event> waits_;
  bool list_is_valid_;
  std::pair<cl_uint, const cl_event*> given_;
  cl_event* done_;
  bool blocking_;
  cl_context context_;
  QueueTraits queue_;

  CommandPtr command_ = std::make_shared<Command>();
  GatePtr gate_;
  PrivateEventPtr gate_event_;
  bool is_delayed_ = false;
  model::Nodes deliver_first_;
  std::uint64_t overlaps_ = 0;
};

// False if the command has failed.
bool await(const model::NodePtr& node);

}  // namespace clsan::layer::harsh
