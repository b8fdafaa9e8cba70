// Waiting in ways that work on one driver and hang or mislead on the next.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kBlockingInCallback{"blocking-in-callback", Severity::warning,
                                   "enqueue without blocking and flush, or hand the work to a thread of your own.",
                                   Rule::Needs::nothing};
constexpr Rule kUserEventNeverSet{"user-event-never-set", Severity::error,
                                  "set the event, to an error if the work is cancelled, before releasing it."};
constexpr Rule kMissingFlush{"missing-flush", Severity::warning,
                             "call clFlush on the queue whose event is waited for, before waiting."};
constexpr Rule kPolledNotWaited{"polled-not-waited", Severity::note,
                                "call clWaitForEvents once the status is CL_COMPLETE: a query does not synchronise."};
constexpr Rule kHang{"hang", Severity::warning, ""};

const Model::CrossQueueWait* unflushed_behind(const model::Nodes& awaited, const Model& model) {
  for (const Model::CrossQueueWait& wait : model.cross_queue_waits) {
    const auto needs_it = [&](const model::NodePtr& node) {
      return node == wait.waiter || (wait.waiter->id() != 0 && model::Order::happens_before(*wait.waiter, *node));
    };
    if (wait.unflushed() && std::ranges::any_of(awaited, needs_it)) return &wait;
  }
  return nullptr;
}

}  // namespace

void check_blocking_in_callback(const Origin& call, const Origin& registration, Findings& out) {
  out.add(kBlockingInCallback, call, "{} blocks inside a callback, which can deadlock the driver", call.call)
      .related("callback set by", registration);
}

void check_last_release(const model::Event& event, const Origin& release, Findings& out) {
  if (!event.user || event.loans > 0 || !event.command || event.command->held_back().empty()) return;
  out.add(kUserEventNeverSet, release, "a user event that commands wait for is released without being set")
      .related("awaited by", model::as_command(event.command->held_back().front()).origin)
      .related("created by", event.created);
}

void check_flushed(const model::Nodes& awaited, const Model& model, const Origin& wait, Findings& out) {
  const Model::CrossQueueWait* stuck = unflushed_behind(awaited, model);
  if (!stuck) return;
  const std::uint32_t queue = stuck->awaited->origin.queue;
  out.add(kMissingFlush, wait, "{} blocks on a command that waits for queue {}, which was never flushed", wait.call,
          queue)
      .related("not flushed since", stuck->awaited->origin)
      .related("awaited by", stuck->waiter->origin)
      .missing(fmt::format("clFlush on queue {}", queue))
      .at_once();
}

// Two queries may be glances. A later one that gets its answer, or many that do not, are a wait.
void check_polls(const model::Event& event, bool is_complete, const Origin& query, Findings& out) {
  constexpr std::uint32_t kMany = 100;
  const std::uint32_t count = event.polls.count;
  if (count != kMany && !(is_complete && count > 2 && count < kMany)) return;
  out.add(kMissingFlush, query, "the program polls a command of queue {}, which was never flushed", event.created.queue)
      .related("not flushed since", event.created)
      .missing(fmt::format("clFlush on queue {}", event.created.queue));
}

void report_awaited_callback(const Origin& enqueue, const Origin& registration, Findings& out) {
  out.add(kMissingFlush, registration,
          "the program waits for the callback of a command of queue {}, which was never flushed", enqueue.queue)
      .related("not flushed since", enqueue)
      .missing(fmt::format("clFlush on queue {}", enqueue.queue));
}

void check_polled_touch(const Touch& touch, const Model& model, Findings& out) {
  for (const Model::PolledResult& result : model.polled_results) {
    if (!result.bytes.overlaps(touch.bytes)) continue;
    out.add(kPolledNotWaited, touch.origin, "{} a result that only a status query has shown to be complete",
            action(touch))
        .related("polled by", result.polled)
        .related("produced by", result.produced);
    return;
  }
}

Verdict explain_hang(const Origin& call, const model::Nodes& awaited, double seconds) {
  const std::vector<model::NodePtr> behind = model::Order::pending_ancestry(awaited);
  const auto gate = std::ranges::find_if(
      behind, [](const model::NodePtr& node) { return model::as_command(node).kind == Command::Kind::user_event; });
  const auto unflushed = std::ranges::find_if(behind, [](const model::NodePtr& node) {
    const Command& command = model::as_command(node);
    return command.queue && command.queue->flushed_through < command.id();
  });
  const std::string blocked = fmt::format("{} has blocked for {} s", call.call, seconds);
  if (gate != behind.end()) {
    return Verdict(kHang, call, blocked + ": it waits for a user event that has not been set")
        .related("user event created by", model::as_command(*gate).origin);
  }
  if (unflushed != behind.end()) {
    const Origin& origin = model::as_command(*unflushed).origin;
    return Verdict(kHang, call,
                   fmt::format("{}: it waits for queue {}, which was never flushed", blocked, origin.queue))
        .related("not flushed since", origin);
  }
  return {kHang, call, blocked + ": all that it waits for has been handed to the driver"};
}

}  // namespace clsan::rules
