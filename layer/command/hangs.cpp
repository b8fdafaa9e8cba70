#include "layer/command/hangs.h"

#include <thread>

#include "layer/checker/checker.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using Seconds = std::chrono::duration<double>;

std::vector<Blocked*>& blocked_calls() {
  static auto* const calls = new std::vector<Blocked*>;
  return *calls;
}

std::atomic<bool> is_watched;

double timeout() { return checker().options().hang_timeout; }

}  // namespace

void about_to_block(const model::Nodes& awaited, const model::Origin& wait, Findings& out) {
  // A wait for an unflushed queue may never return, so it is reported first, unless another thread or a callback
  // could still flush. Then it is judged when it has returned.
  if (checker().threads == 1 && checker().callbacks == 0) rules::check_flushed(awaited, checker().model, wait, out);
}

void check_may_block() {
  if (!this_thread.callback) return;
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) { rules::check_blocking_in_callback(origin, *this_thread.callback, out); });
}

Blocked::Blocked(const model::Nodes& awaited) {
  check_may_block();
  flush_trial::call_off();
  if (timeout() <= 0) return;
  origin_ = this_origin();
  since_ = std::chrono::steady_clock::now();
  {
    const Checker::Lock lock(checker());
    awaited_ = awaited;
    blocked_calls().push_back(this);
  }
  if (!is_watched.exchange(true) && !start_watch()) is_watched = false;
}

Blocked::~Blocked() {
  if (timeout() <= 0) return;
  const Checker::Lock lock(checker());
  std::erase(blocked_calls(), this);
  awaited_.clear();
}

void Blocked::explain_overdue() {
  Findings hangs;
  {
    const Checker::Lock lock(checker());
    for (Blocked* call : blocked_calls()) {
      if (call->explained_ || std::chrono::steady_clock::now() - call->since_ < Seconds(timeout())) continue;
      call->explained_ = true;
      hangs.push_back(rules::explain_hang(call->origin_, call->awaited_, timeout()));
    }
  }
  for (rules::Verdict& hang : hangs) {
    checker().reporter.report_hang(hang.finding().message, hang.finding().main.stack, hang.finding().related);
  }
}

bool Blocked::start_watch() {
  const auto keep_watch = [](void*) -> void* {
    for (bool goes_on = true; goes_on;) {
      std::this_thread::sleep_for(Seconds(std::clamp(timeout() / 4, 0.001, 1.0)));
      without_exceptions(explain_overdue);
      const Checker::Lock lock(checker());
      goes_on = is_watched = !blocked_calls().empty();
    }
    return nullptr;
  };
  return watch::start_thread(keep_watch);
}

}  // namespace clsan::layer
