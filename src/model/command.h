#pragma once

#include <bitset>
#include <boost/container/small_vector.hpp>
#include <memory>

#include "base/short_vector.h"
#include "model/access.h"
#include "model/order.h"
#include "model/origin.h"

namespace clsan::model {

struct Event;
struct Map;
struct Queue;

// The kinds of allocation of cl_intel_unified_shared_memory.
enum class Usm : std::uint8_t { host, device, shared };
constexpr std::size_t kUsmKinds = 3;
using UsmKinds = std::bitset<kUsmKinds>;
constexpr std::size_t index_of(Usm kind) { return static_cast<std::size_t>(kind); }

// A condition in the specification's list of a call's errors. rules/clauses.h has them all.
struct Clause {
  const char* error;  // null where versions of the specification differ, or another rule speaks
  const char* text;
};

// Two arguments of a launch that lead to the same memory, though their declarations promise otherwise.
struct Alias {
  std::array<std::shared_ptr<const KernelArgument>, 2> arguments;
  std::shared_ptr<MemObject> object;
  Certainty conflict = Certainty::unknown;  // that one writes what the other uses
};

// Every enqueue, whatever its API.
struct Command : Node, std::enable_shared_from_this<Command> {
  enum class Kind : std::uint8_t { other, transfer, map, unmap, kernel, migration, svm_free, user_event };

  Kind kind = Kind::other;
  bool blocking = false;
  bool passed = false;       // a callback has shown that the driver is past it
  bool handed_over = false;  // a call that clsan does not model may have waited for it
  bool in_place = false;     // a transfer between an object and its own host pointer, byte for byte
  // One of its objects is a host pointer's or SVM. Known once it is placed.
  bool uses_host_storage = false;
  Origin origin;
  std::shared_ptr<Queue> queue;
  boost::container::small_vector<Access, 1> accesses;
  ShortVector<HostAccess> host;
  ShortVector<Alias> aliases;
  UsmKinds indirect;  // it counts as using every allocation of these kinds
  // Host memory that it may load or store in a way that no access describes. kEverywhere if it runs the program's code
  // or follows the program's pointers.
  ShortVector<Range> undescribed;
  std::shared_ptr<Map> map;  // the one that it makes or ends
  std::weak_ptr<Event> event;
  std::shared_ptr<void> watch;  // what the watcher keeps of it, which the model never looks at

  void may_reach_any_memory() { undescribed = {kEverywhere}; }
  bool reaches_any_memory() const { return std::ranges::count(undescribed, kEverywhere) > 0; }
  // If not, only an open map of one of its objects can make it matter to the host.
  bool involves_host() const { return uses_host_storage || !host.empty() || map || !undescribed.empty(); }
  // Through SVM atomics, with which the host can learn that it runs.
  bool may_signal_host() const;
  bool maps_or_unmaps() const { return kind == Kind::map || kind == Kind::unmap; }
};

using CommandPtr = std::shared_ptr<Command>;

inline Command& as_command(const NodePtr& node) { return static_cast<Command&>(*node); }

// Nothing orders `earlier` before `later`, and nothing that clsan cannot see might.
inline bool unordered(const Command& earlier, const Command& later) {
  return !earlier.uncertain() && !later.uncertain() && !Order::happens_before(earlier, later);
}

}  // namespace clsan::model
