#include "layer/driver/harsh/stalls.h"

#include <thread>

#include "layer/driver/harsh/delay.h"
#include "watch/threads.h"

namespace clsan::layer::harsh {
namespace {

constexpr std::chrono::milliseconds kTick{100};
// A driver may be compiling a kernel meanwhile, and one that is taken for stalled only loses the reverse order.
constexpr unsigned kTicksOfAStall = 15;

// Under the lock.
bool is_watched = false;
bool is_asked_again = false;

std::vector<WatchedCall*>& watched_calls() {
  static auto* const all = new std::vector<WatchedCall*>;
  return *all;
}

void release_stalled_calls() {
  std::vector<GatePtr> gates;
  {
    const Lock lock;
    for (WatchedCall* call : watched_calls()) {
      if (++call->ticks == kTicksOfAStall) gates.push_back(call->release ? call->release() : nullptr);
    }
  }
  if (!gates.empty()) start_all();
}

// Empty if none of them overtakes another.
std::vector<PrivateEventPtr> free_to_run() {
  std::vector<PrivateEventPtr> events;
  bool overtakes = false;
  const Lock lock;
  for (const model::NodePtr& node : state().order.pending()) {
    const Command& command = as_command(node);
    if (!command.started || command.gated() || !command.event) continue;
    events.push_back(command.event);
    overtakes |= overtakes_any(command);
  }
  return overtakes ? std::move(events) : std::vector<PrivateEventPtr>();
}

// False if there is none.
bool start_long_flushed() {
  constexpr unsigned kTicksUntilProgress = 30;
  model::Nodes flushed;
  model::Nodes due;
  {
    const Lock lock;
    is_asked_again = false;
    flushed = held_though_flushed();
    for (const model::NodePtr& node : flushed) {
      if (++as_command(node).ticks_since_flush >= kTicksUntilProgress) due.push_back(node);
    }
  }
  start(std::move(due));
  return !flushed.empty();
}

void keep_watch() {
  const Call own = real_call();
  std::size_t waiting_before = 0;
  for (unsigned ticks = 0;;) {
    std::this_thread::sleep_for(kTick);
    const bool holds_flushed = start_long_flushed();
    release_stalled_calls();
    const std::vector<PrivateEventPtr> events = free_to_run();
    std::size_t waiting = 0;
    bool is_running = false;
    for (const PrivateEventPtr& event : events) {
      const cl_int status = event->status();
      waiting += status > CL_RUNNING;
      is_running |= status == CL_RUNNING;
    }
    const bool stands_still = std::exchange(waiting_before, waiting) == waiting && waiting > 0 && !is_running;
    ticks = stands_still ? ticks + 1 : 0;
    if (ticks == kTicksOfAStall) stop_overtaking();
    const Lock lock;
    is_watched = waiting > 0 || holds_flushed || is_asked_again || !watched_calls().empty();
    if (!is_watched) return;
  }
}

// Needs the lock.
void start_watch() {
  const auto body = [](void*) -> void* {
    without_exceptions(keep_watch);
    return nullptr;
  };
  if (!is_watched) is_watched = watch::start_thread(body);
}

}  // namespace

void watch_for_stalls() {
  is_asked_again = true;
  start_watch();
}

WatchedCall::WatchedCall(std::function<GatePtr()> release) : release(std::move(release)) {
  const Lock lock;
  watched_calls().push_back(this);
  start_watch();
}

bool WatchedCall::was_stalled() const {
  const Lock lock;
  return ticks == kTicksOfAStall;
}

WatchedCall::~WatchedCall() {
  const Lock lock;
  std::erase(watched_calls(), this);
}

}  // namespace clsan::layer::harsh
