#include "layer/command/flush_trial.h"

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"
#include "watch/threads.h"

namespace clsan::layer::flush_trial {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// No round number, so that a program's own timer does not end just as the callback comes.
constexpr auto kIdleTime = 1370ms;
constexpr auto kLongestTrial = 3s;
constexpr auto kReactionTime = 100ms;
// A callback may run as it is registered, and need a lock that the program's thread holds.
constexpr auto kPatienceForCallbacks = 50ms;
constexpr auto kPatienceForThread = 1s;
constexpr std::size_t kMostSites = 256;

struct Trial {
  enum class Phase { none, holding, called_off, registering };

  std::mutex mutex;
  std::condition_variable changed;
  std::set<report::StackId> tried;
  Phase phase = Phase::none;
  std::vector<Subject> held;  // later callbacks too, so that they keep their order
  const cl_icd_dispatch* driver = nullptr;
  int thread = 0;
  Clock::time_point began;
  Clock::time_point last_call;

  // Once the program has fallen idle, and until its next call.
  std::optional<Subject> suspect;
  std::optional<Clock::time_point> called_back;
};

Trial& trial() {
  static auto* const the_trial = new Trial;
  return *the_trial;
}

// It neither flushes nor asks about anything that the trial changes. An enqueue that blocks calls it off by itself.
bool lets_trial_go_on(std::string_view call) {
  constexpr std::string_view kPrefixes[] = {"clSetKernelArg",  "clSetEventCallback", "clCreateBuffer",
                                            "clCreateKernel",  "clRetain",           "clReleaseEvent",
                                            "clReleaseKernel", "clReleaseMemObject"};
  const bool is_extension = call.back() <= 'Z' || call.ends_with("GLObjects");
  return (call.starts_with("clEnqueue") && !is_extension) ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return call.starts_with(prefix); });
}

// False if it was called off, or the program kept busy.
bool wait_until_idle(Trial& state, Lock& lock) {
  while (state.phase == Trial::Phase::holding) {
    const auto now = Clock::now();
    if (now >= state.last_call + kIdleTime) return checker().threads == 1;
    if (now >= state.began + kLongestTrial) break;
    state.changed.wait_until(lock, std::min(state.last_call + kIdleTime, state.began + kLongestTrial));
  }
  return false;
}

void flush_queue_of(cl_event event) {
  // The harsh driver is there to show what a program that does not flush comes to.
  if (checker().options().harsh.has(report::Liberty::delay)) return;
  if (const auto queue = query<cl_command_queue>(driver().clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))
    driver().clFlush(*queue);
}

// Callbacks can run on this thread, and stepping must see them.
void allow_traps() {
  sigset_t trap;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &trap, nullptr);
}

void* conduct(void*) {
  allow_traps();
  Trial& state = trial();
  Lock lock(state.mutex);
  const Call call("clSetEventCallback", *state.driver, __builtin_frame_address(0));
  const bool is_idle = wait_until_idle(state, lock);
  if (is_idle) state.suspect = {nullptr, state.held.front().enqueued, state.held.front().registered};
  state.phase = Trial::Phase::registering;
  const std::vector<Subject> held = std::exchange(state.held, {});
  lock.unlock();
  state.changed.notify_all();

  if (is_idle) flush_queue_of(held.front().event);
  for (const Subject& subject : held) {
    subject.register_it();
    driver().clReleaseEvent(subject.event);
  }

  lock.lock();
  state.phase = Trial::Phase::none;
  is_on = state.suspect.has_value();
  state.changed.notify_all();
  return nullptr;
}

// The thread that was idle has come to life.
void conclude() {
  Trial& state = trial();
  Lock lock(state.mutex);
  if (!state.suspect || state.thread != watch::thread_id()) return;
  const Subject suspect = *std::exchange(state.suspect, std::nullopt);
  const bool was_woken = state.called_back && Clock::now() - *state.called_back < kReactionTime;
  is_on = state.phase != Trial::Phase::none;
  lock.unlock();
  if (!was_woken) return;
  checker().transact([&](Findings& out) { rules::report_awaited_callback(suspect.enqueued, suspect.registered, out); });
}

void at_exit() {
  if (!is_on) return;
  conclude();
  call_off();
}

// Needs the trial's lock.
bool begin(Trial& state, const Subject& subject) {
  // Another thread may flush at any time.
  if (!subject.unflushed || is_on || checker().threads != 1 || state.tried.size() == kMostSites) return false;
  if (!state.tried.insert(subject.registered.stack).second) return false;
  if (state.tried.size() == 1) std::atexit(at_exit);
  if (!watch::start_thread(conduct)) return false;
  state.phase = Trial::Phase::holding;
  state.driver = &driver();
  state.thread = watch::thread_id();
  state.began = state.last_call = Clock::now();
  state.called_back.reset();
  is_on = true;
  return true;
}

}  // namespace

bool take(const Subject& subject) {
  if (this_thread.in_callback || !subject.unflushed) return false;
  const KeepErrno keep;
  Trial& state = trial();
  driver().clRetainEvent(subject.event);
  {
    const Lock lock(state.mutex);
    state.held.push_back(subject);
    if (state.phase == Trial::Phase::holding ? state.driver == &driver() : begin(state, subject)) return true;
    state.held.pop_back();
  }
  driver().clReleaseEvent(subject.event);
  return false;
}

void call_off() {
  if (!is_on) return;
  const KeepErrno keep;
  const watch::CancellationDisabled not_here;
  Trial& state = trial();
  Lock lock(state.mutex);
  if (state.phase != Trial::Phase::holding) return;
  state.phase = Trial::Phase::called_off;
  state.changed.notify_all();
  if (this_thread.in_callback) return;
  state.changed.wait_for(lock, kPatienceForThread, [&] { return state.phase != Trial::Phase::called_off; });
  state.changed.wait_for(lock, kPatienceForCallbacks, [&] { return state.phase == Trial::Phase::none; });
}

void note_call() {
  if (!this_thread.in_callback) conclude();
  Trial& state = trial();
  {
    const Lock lock(state.mutex);
    state.last_call = Clock::now();
    if (state.thread == watch::thread_id() && lets_trial_go_on(this_call().name())) return;
  }
  call_off();
}

void note_callback() {
  if (!is_on) return;
  const Lock lock(trial().mutex);
  trial().called_back = Clock::now();
}

}  // namespace clsan::layer::flush_trial
