#include "layer/checker/checker.h"

#include <csignal>
#include <cstdlib>

#include "layer/command/holds.h"
#include "layer/libc/allocation_sites.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxHeldVerdicts = 1024;

}  // namespace

Checker::Checker(const std::string& loader)
    : reporter(rules::rule_names(), loader), watcher(model, reporter.options()) {}

bool Checker::end_transaction(std::optional<Lock>& lock, Findings& found) {
  const auto finish = [&] {
    const KeepErrno keep;
    if (!watcher.is_settled()) watcher.settle();
    if (watch::self_check) watcher.verify_now_and_then();
    if (!found.empty()) sift(found);
  };
  if (!without_exceptions(finish)) give_up("clsan ran out of memory");
  // These lead to calls into the driver.
  const std::vector<PrivateEventPtr> spent = watcher.take_spent_events();
  const std::vector<DueData> hurried = watcher.deliveries().take_hurried();
  lock.reset();
  for (const DueData& due : hurried) without_exceptions([&] { deliver_when_over(due); });
  return !found.empty() && publish(found);
}

void Checker::sift(Findings& found) {
  std::erase_if(found, [&](const rules::Verdict& verdict) {
    return !model.complete_picture && verdict.rule().needs == rules::Rule::Needs::whole_picture;
  });
  const auto is_held = [](const rules::Verdict& verdict) { return verdict.held(); };
  const auto first_held = std::ranges::find_if(found, is_held);
  if (first_held == found.end()) return;
  held_.size() < kMaxHeldVerdicts ? held_.push_back(*first_held) : exceeded(Budget::held_findings);
  std::erase_if(found, is_held);
}

bool Checker::publish(Findings& found) {
  const KeepErrno keep;
  const Busy busy;
  bool halts = false;
  std::optional<report::Severity> loudest;
  std::uint64_t occasion = 0;
  for (rules::Verdict& verdict : found) {
    report::Finding& finding = verdict.finding();
    if (std::exchange(occasion, finding.main.step) != finding.main.step) loudest.reset();
    if (loudest && finding.severity <= *loudest) continue;
    bool reported = false;
    without_exceptions([&] {
      if (const report::StackId site = allocation_site(verdict.host_block()))
        finding.related.push_back({std::string(report::kAllocationRole), site});
      if (verdict.rests_on_guess() && !options().kernels)
        finding.hint += " What the kernel touches is a guess: --kernels settles it.";
      reported = reporter.report(finding);
    });
    if (!reported) continue;
    loudest = finding.severity;
    halts |= reporter.halts(finding);
  }
  return halts;
}

void Checker::halt() {
  write_summary();
  // A handler of the program's, or of the driver's compiler, might carry on.
  std::signal(SIGABRT, SIG_DFL);
  std::abort();
}

void Checker::write_summary() {
  const Busy busy;
  without_exceptions([&] {
    report::Summary summary;
    {
      const Lock lock(*this);
      summary.calls = calls_;
      summary.commands = commands;
      summary.unmodelled.assign(unmodelled.begin(), unmodelled.end());
      watcher.summarise(summary);
      launches.summarise(summary);
    }
    reporter.write_summary(summary);
  });
}

void Checker::complete(const model::Nodes& nodes, Findings& out) {
  const std::vector<model::NodePtr> done = model.complete(nodes);
  watcher.completed(done, out);
  for (const model::NodePtr& node : done) {
    if (model::as_command(node).indirect.any()) indirect_access.ended(model::as_command(node));
    model.retire(model::as_command(node));
  }
}

// NVIDIA's driver goes on while data is still on its way to or from the host, so with a GPU no memory is handed back on
// that word. Nor is it where a command may have failed, because the ones before it may then still run.
void Checker::passed(const model::Nodes& nodes, Findings& out) {
  // What comes before one that was passed earlier has been dealt with.
  const auto is_new = [](const model::NodePtr& node) { return !std::exchange(model::as_command(node).passed, true); };
  const std::vector<model::NodePtr> all = model::Order::pending_ancestry(nodes, is_new);
  const auto may_be_under_way = [&](const model::NodePtr& node) {
    const model::Command& command = model::as_command(node);
    if (command.gated() || command.uncertain()) return true;
    return (command.watch || command.map) && !traits_of(command.queue->context).shares_host_memory;
  };
  std::ranges::any_of(all, may_be_under_way) ? excuse(all) : complete(nodes, out);
}

void Checker::open_gate(const model::CommandPtr& gate, bool failed, Findings& out) {
  std::erase_if(held_, [](const rules::Verdict& verdict) { return verdict.excused(); });

  const std::vector<model::NodePtr> opened = model.order.open_gate(gate);
  model.retire(*gate);
  watcher.gate_opened(opened, out);
  for (const model::NodePtr& node : opened) model.free_svm_unless_gated(model::as_command(node));
  if (failed) excuse(opened);
  std::erase_if(held_, [&](const rules::Verdict& verdict) {
    if (!verdict.held() && !failed) out.push_back(verdict);
    return !verdict.held();
  });
}

void Checker::excuse(const std::vector<model::NodePtr>& nodes) {
  for (const model::NodePtr& node : nodes) {
    model.excuse(model::as_command(node));
    watcher.excused(model::as_command(node));
  }
}

bool Checker::hand_over(const model::Nodes& nodes) {
  const auto is_new = [](const model::NodePtr& node) {
    return !std::exchange(model::as_command(node).handed_over, true);
  };
  std::vector<model::NodePtr> all = model::Order::pending_ancestry(nodes, is_new);
  // The program sets a user event itself.
  std::erase_if(all, [](const model::NodePtr& node) { return !model::as_command(node).queue; });
  excuse(all);
  return !all.empty();
}

void Checker::give_up(const char* cause) {
  const KeepErrno keep;
  if (std::exchange(model.complete_picture, false)) without_exceptions([&] { watcher.stop(cause); });
}

Traits Checker::traits_of(const void* context) const {
  const auto found = contexts.find(context);
  return found == contexts.end() ? Traits{} : found->second;
}

void Checker::start_afresh_after_fork() {
  calls_ = commands = 0;
  launches = {};
  flush_trial::is_on = false;
  model.complete_picture = false;
  held_.clear();
  watcher.after_fork_in_child();
}

}  // namespace clsan::layer
