// What the harsh driver knows of the commands that the real one has not been seen to finish.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "base/range_index.h"
#include "layer/driver/harsh/table.h"
#include "layer/driver/private_event.h"
#include "layer/driver/traits.h"
#include "model/order.h"

namespace clsan::layer::harsh {

// A user event in a command's wait list. It is set when the last owner lets go, which must not be under the lock.
struct Gate {
  explicit Gate(PrivateEventPtr event) : event(std::move(event)) {}
  Gate(const Gate&) = delete;
  ~Gate();

  PrivateEventPtr event;
  std::function<void()> last_step;  // before the command, unless one that it follows has failed
  std::atomic<bool> has_failed = false;
};
using GatePtr = std::shared_ptr<Gate>;

struct Queue {
  model::Lane lane;
  std::uint64_t flushed_through = 0;
  model::Nodes observed;  // to start at the next flush
  bool is_pocl = false;
  unsigned enqueues = 0;  // under way
  std::uint64_t overlaps = 0;
};

// Or a user event of the program's, which has no queue. It is `uncertain` if it may not end until the host or an unseen
// command lets it.
struct Command : model::Node, std::enable_shared_from_this<Command> {
  std::shared_ptr<Queue> queue;
  PrivateEventPtr event;  // null once it is known to be complete, and for the barriers of OpenCL 1.1
  GatePtr held;           // by `delay`
  bool started = false;   // nothing that it follows is held any more
  bool is_observed = false;
  unsigned ticks_since_flush = 0;
  bool may_follow_all = false;  // PoCL lets a marker wait for all earlier commands of its queue, whatever its list
  bool reaches_any_memory = false;
  std::vector<RangeIndex<Command*>::Position> host_uses;

  // These run under the lock, once. The first gives a map its data, before anything can tell that it is complete.
  std::function<void()> delivery;
  RangeIndex<Command*>::Position delivery_position;
  std::weak_ptr<Command> behind_delivery;  // the latest command whose gate waits for it
  std::function<void()> when_ended;
};
using CommandPtr = std::shared_ptr<Command>;

inline Command& as_command(const model::NodePtr& node) { return static_cast<Command&>(*node); }

struct State {
  std::mutex mutex;  // for all of the driver's state. It is never held across a call into the real one.

  model::Order order;
  std::uint32_t lanes = 0;
  std::unordered_map<cl_context, Traits> contexts;
  std::unordered_map<cl_command_queue, std::shared_ptr<Queue>> queues;
  std::unordered_map<cl_event, CommandPtr> commands;

  RangeIndex<Command*> host_uses;
  RangeIndex<Command*> deliveries;
  std::size_t reaching_any_memory = 0;

  bool shares_live_memory = false;   // the host may watch what a running kernel stores, and the reverse
  bool has_unseen_commands = false;  // or events, of an extension or another API
  bool has_unseen_memory = false;    // that an extension has allocated
  bool has_unknown_calls = false;    // that may enqueue or wait, and that nothing can hold back
  unsigned extension_calls = 0;      // under way
  std::uint64_t overlaps = 0;        // of those with enqueues
};

State& state();

class Lock {
  Busy busy_;
  std::lock_guard<std::mutex> lock_{state().mutex};
};

// These need the lock.
Traits traits_of(cl_context context);
CommandPtr command_of(cl_event event);
// Each later command may have to look at each delivery, so past a few, maps do without. That is counted.
bool has_room_for_delivery();
void set_delivery(Command& command, Range bytes, std::function<void()> delivery);

// Takes the lock.
PrivateEventPtr event_of(const model::NodePtr& node);

// Makes the command's delivery when the real driver has finished it, and keeps `gate` closed until then.
void deliver_when_over(const model::NodePtr& node, const GatePtr& gate);
// The real driver says that this one runs, so the maps before it that are over get their data.
void running(const model::NodePtr& node);
// Lets go of its event. What it follows may still run, so it stays in the order.
void failed(const model::NodePtr& node);
// The real driver says that these are complete.
void completed(const model::Nodes& nodes);
// The same in one of its callbacks, which must not wait.
void completed_in_callback(const model::NodePtr& node);

}  // namespace clsan::layer::harsh
