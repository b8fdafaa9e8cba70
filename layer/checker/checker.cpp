#include "layer/checker/checker.h"

#include <csignal>
#include <cstdlib>

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxHeldVerdicts = 1024;

}  // namespace

Checker::Checker(const std::string& loader)
    : reporter(rules::rule_names(), loader), watcher(model, reporter.options()) {}

void Checker::lock() {
  this_thread.locked = true;
  pthread_mutex_lock(&mutex_);
}

void Checker::unlock() {
  pthread_mutex_unlock(&mutex_);
  this_thread.locked = false;
}

void Checker::sift(Findings& found) {
  std::erase_if(found, [&](const rules::Verdict& verdict) {
    return !model.complete_picture && verdict.rule().needs == rules::Rule::Needs::whole_picture;
  });
  const auto is_held = [](const rules::Verdict& verdict) { return verdict.held(); };
  const auto first_held = std::ranges::find_if(found, is_held);
  if (first_held == found.end()) return;
  if (held_.size() < kMaxHeldVerdicts) held_.push_back(*first_held);
  std::erase_if(found, is_held);
}

bool Checker::publish(Findings& found) {
  const KeepErrno keep;
  bool halts = false;
  std::optional<report::Severity> loudest;
  std::uint64_t occasion = 0;
  for (rules::Verdict& verdict : found) {
    const report::Finding& finding = verdict.finding();
    if (std::exchange(occasion, finding.main.step) != finding.main.step) loudest.reset();
    if (loudest && finding.severity <= *loudest) continue;
    if (!reporter.report(finding)) continue;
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
  report::Summary summary;
  {
    const Lock lock(*this);
    summary.calls = calls_;
    summary.unmodelled.assign(unmodelled.begin(), unmodelled.end());
    watcher.summarise(summary);
  }
  reporter.write_summary(summary);
}

void Checker::complete(const model::Nodes& nodes, Findings& out) {
  const std::vector<model::NodePtr> done = model.order.complete(nodes);
  watcher.completed(done, out);
  for (const model::NodePtr& node : done) {
    model::Command& command = model::as_command(node);
    if (command.map || !command.host.empty()) {
      if (auto event = private_events.extract(command.shared_from_this()))
        spent_events_.push_back(std::move(event.mapped()));
    }
    model.retire(command);
  }
  watcher.settle();
}

// All that it follows should be complete. But NVIDIA's driver starts a command while the data of an earlier read is
// still on its way to the host, so with a GPU no memory is handed back on that word.
void Checker::started(const model::Command& command, Findings& out) {
  const model::Nodes earlier = command.predecessors();
  if (command.queue && !traits_of(command.queue->context).shares_host_memory) {
    const std::vector<model::NodePtr> all = model::Order::pending_ancestry(earlier);
    const auto brings_data = [&](const model::NodePtr& node) {
      return private_events.contains(model::as_command(node).shared_from_this());
    };
    if (std::ranges::any_of(all, brings_data)) return excuse(all);
  }
  complete(earlier, out);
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
    watcher.let_go(model::as_command(node));
  }
  watcher.settle();
}

void Checker::give_up(const std::string& cause) {
  if (!std::exchange(model.complete_picture, false)) return;
  watcher.stop(cause);
}

Traits Checker::traits_of(const void* context) const {
  const auto found = contexts.find(context);
  return found == contexts.end() ? Traits{} : found->second;
}

void Checker::start_afresh_after_fork() {
  calls_ = 0;
  model.complete_picture = false;
  held_.clear();
  watcher.after_fork_in_child();
}

}  // namespace clsan::layer
