#include "tests/fake_driver/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "tests/fake_driver/script.h"

namespace fake {
namespace {

using Clock = std::chrono::steady_clock;
using Event = Ref<_cl_event>;
using Events = std::vector<Event>;
using Lock = std::unique_lock<std::mutex>;

constexpr int kWorkers = 2;

void run_commands();
void run_callbacks();

struct State {
  std::mutex mutex;
  std::condition_variable changed;
  Events pending;  // in the order of their calls
  std::deque<std::function<void()>> callbacks;
  int busy_threads = 0;
  int waiting_threads = 0;
};

// Never destroyed: the threads outlive main.
State& state() {
  static auto* const state = [] {
    auto* const made = new State;
    for (int worker = 0; worker < kWorkers; ++worker) std::thread(run_commands).detach();
    std::thread(run_callbacks).detach();
    return made;
  }();
  return *state;
}

bool ended(const Event& event) { return event->status <= CL_COMPLETE; }

bool can_start(const Event& command) {
  return command->status == CL_SUBMITTED && std::ranges::all_of(command->after, ended);
}

void submit(const Event& command) {
  if (command->status != CL_QUEUED) return;
  command->status = CL_SUBMITTED;
  command->due = Clock::now();
  const Settings now = settings();
  if (now.pace == Pace::lazy) command->due += now.delay;
  if (now.pace == Pace::random && roll(2)) command->due += std::chrono::microseconds(roll(now.delay.count() + 1));
}

// Only this queue: a program that waits across queues must flush both.
void submit_all(cl_command_queue queue) {
  for (const Event& command : state().pending) {
    if (command->queue.get() == queue) submit(command);
  }
  state().changed.notify_all();
}

void need(const Event& event) {
  if (std::exchange(event->needed, true)) return;
  for (const Event& earlier : event->after) need(earlier);
}

Events predecessors(const Place& place, cl_command_type type) {
  Events found(place.waits, place.waits + place.count);
  const bool in_order = !(place.queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const bool follows_all = place.count == 0 && (type == CL_COMMAND_MARKER || type == CL_COMMAND_BARRIER);
  Event latest;
  for (const Event& earlier : state().pending) {
    if (earlier->queue.get() != place.queue) continue;
    if (in_order || earlier->type == CL_COMMAND_BARRIER) latest = earlier;
    if (!in_order && follows_all) found.push_back(earlier);
  }
  if (latest.get()) found.push_back(latest);
  return found;
}

// Each callback that is due runs on this thread, or later on the thread for callbacks.
void call_back(const Event& event, Lock& lock) {
  std::vector<std::function<void()>> here;
  for (const auto& callback : std::exchange(event->callbacks, {})) {
    if (event->status > callback.trigger) {
      event->callbacks.push_back(callback);
      continue;
    }
    const cl_int status = event->status < 0 ? event->status : callback.trigger;
    const auto call = [event, callback, status] { callback.notify(event.get(), status, callback.data); };
    if (roll(2)) {
      here.emplace_back(call);
    } else {
      state().callbacks.emplace_back(call);
    }
  }
  state().changed.notify_all();
  if (here.empty()) return;
  lock.unlock();
  for (const auto& call : here) call();
  lock.lock();
}

cl_int outcome_of(const Event& command) {
  const auto failed = [](const Event& event) { return event->status < 0; };
  if (std::ranges::any_of(std::span(command->after).first(command->listed), failed))
    return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  return command->doomed ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
}

void run(const Event& command, Lock& lock) {
  ++state().busy_threads;
  const cl_int outcome = outcome_of(command);
  std::function<void()> work = std::exchange(command->work, nullptr);
  command->after.clear();
  if (outcome == CL_COMPLETE) {
    command->status = CL_RUNNING;
    call_back(command, lock);
    lock.unlock();
    if (work) work();
    lock.lock();
  }
  command->status = outcome;
  std::erase_if(state().pending, ended);
  call_back(command, lock);
  // This may drop an object's last reference, and so run the program's destructor callback.
  lock.unlock();
  work = nullptr;
  lock.lock();
  --state().busy_threads;
  state().changed.notify_all();
}

// A waiting thread may need a command in a way that the driver cannot see: through a callback and a user event.
bool stuck_on_user_event() {
  if (state().waiting_threads == 0 || state().busy_threads > 0 || !state().callbacks.empty()) return false;
  const auto needed = [](const Event& command) { return command->needed; };
  const auto will_run = [](const Event& command) { return command->needed && can_start(command); };
  return std::ranges::any_of(state().pending, needed) && std::ranges::none_of(state().pending, will_run);
}

void run_commands() {
  Lock lock(state().mutex);
  for (;;) {
    const auto now = Clock::now();
    const bool hurry = stuck_on_user_event();
    auto next_due = Clock::time_point::max();
    std::vector<cl_event> ready;
    for (const Event& command : state().pending) {
      if (!can_start(command)) continue;
      if (hurry || command->needed || command->due <= now) ready.push_back(command.get());
      next_due = std::min(next_due, command->due);
    }
    if (!ready.empty()) {
      run(ready[roll(ready.size())], lock);
    } else if (next_due != Clock::time_point::max()) {
      state().changed.wait_until(lock, next_due);
    } else {
      state().changed.wait(lock);
    }
  }
}

void run_callbacks() {
  Lock lock(state().mutex);
  for (;;) {
    state().changed.wait(lock, [] { return !state().callbacks.empty(); });
    const auto chosen = state().callbacks.begin() + static_cast<std::ptrdiff_t>(roll(state().callbacks.size()));
    const std::function<void()> call = std::move(*chosen);
    state().callbacks.erase(chosen);
    ++state().busy_threads;
    lock.unlock();
    call();
    lock.lock();
    --state().busy_threads;
    state().changed.notify_all();
  }
}

cl_int await(const Events& events, Lock& lock) {
  for (const Event& event : events) {
    submit_all(event->queue.get());
    need(event);
  }
  ++state().waiting_threads;
  state().changed.wait(lock, [&] { return std::ranges::all_of(events, ended); });
  --state().waiting_threads;
  const bool failed = std::ranges::any_of(events, [](const Event& event) { return event->status < 0; });
  return failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

}  // namespace

cl_int Place::check() const {
  if (!queue) return CL_INVALID_COMMAND_QUEUE;
  const bool well_formed = (count == 0) == (waits == nullptr) && std::count(waits, waits + count, nullptr) == 0;
  return well_formed ? CL_SUCCESS : CL_INVALID_EVENT_WAIT_LIST;
}

cl_int enqueue(const Place& place, Command command) {
  if (const cl_int status = place.check()) return status;
  const Event event = new _cl_event{.context = place.queue->context,
                                    .queue = place.queue,
                                    .type = command.type,
                                    .host_written = command.host_written,
                                    .doomed = this_fate == Fate::failed,
                                    .status = CL_QUEUED,
                                    .work = std::move(command.work),
                                    .listed = place.count};
  Lock lock(state().mutex);
  event->after = predecessors(place, command.type);
  state().pending.push_back(event);
  const Pace pace = settings().pace;
  if (pace == Pace::eager || (pace == Pace::random && roll(2))) submit_all(place.queue);
  const cl_int status = command.blocking ? await({event}, lock) : CL_SUCCESS;
  if (status == CL_SUCCESS && place.done) {
    *place.done = event.get();
  } else {
    --event->references;
  }
  return status;
}

bool may_change_before(const Place& place, Span bytes) {
  const Lock lock(state().mutex);
  std::set<cl_event> seen;
  for (Events open = predecessors(place, CL_COMMAND_WRITE_BUFFER); !open.empty();) {
    const Event event = std::move(open.back());
    open.pop_back();
    if (ended(event) || !seen.insert(event.get()).second) continue;
    const bool host_code = event->type == CL_COMMAND_USER || event->type == CL_COMMAND_NATIVE_KERNEL;
    if (host_code || event->host_written.overlaps(bytes)) return true;
    open.insert(open.end(), event->after.begin(), event->after.end());
  }
  return false;
}

void flush(cl_command_queue queue) {
  const Lock lock(state().mutex);
  submit_all(queue);
}

void finish(cl_command_queue queue) {
  Lock lock(state().mutex);
  Events own;
  std::ranges::copy_if(state().pending, std::back_inserter(own),
                       [&](const Event& command) { return command->queue.get() == queue; });
  await(own, lock);
}

cl_int wait_for(std::span<const cl_event> events) {
  Lock lock(state().mutex);
  return await({events.begin(), events.end()}, lock);
}

cl_int poll(cl_event event) {
  const Lock lock(state().mutex);
  if (!event->needed) {
    need(event);
    state().changed.notify_all();
  }
  return event->status;
}

cl_int set_status(cl_event user_event, cl_int status) {
  const Event event = user_event;
  Lock lock(state().mutex);
  if (ended(event)) return CL_INVALID_OPERATION;
  event->status = status;
  call_back(event, lock);
  return CL_SUCCESS;
}

void add_callback(cl_event event, const _cl_event::Callback& callback) {
  Lock lock(state().mutex);
  event->callbacks.push_back(callback);
  call_back(event, lock);
}

void run_until_idle() {
  Lock lock(state().mutex);
  for (;;) {
    for (const Event& command : state().pending) {
      submit(command);
      need(command);
    }
    if (state().busy_threads == 0 && state().callbacks.empty() && std::ranges::none_of(state().pending, can_start))
      return;
    state().changed.notify_all();
    state().changed.wait(lock);
  }
}

}  // namespace fake
