#include "report/reporter.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "report/hash.h"
#include "report/outputs.h"
#include "report/records.h"
#include "report/sites.h"
#include "report/stack_table.h"
#include "report/symbolizer.h"
#include "report/text.h"

namespace clsan::report {
namespace {

constexpr std::size_t kMaxRememberedVerdicts = 65536;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Empty if the rule is off.
std::optional<Severity> severity_of(const Finding& finding, const Options& options) {
  const auto chosen = options.rule_severity.find(finding.rule);
  return chosen != options.rule_severity.end() ? chosen->second : finding.severity;
}

std::uint64_t repeat_key(const Finding& finding, Severity severity) {
  std::uint64_t key = mix(hash_bytes(finding.rule, static_cast<std::uint64_t>(severity)), finding.main.stack);
  for (const Side& side : finding.related) key = mix(key, side.stack);
  return key;
}

// With the severity, so that a guess cannot hide a certainty on the same lines.
std::string listing_key(const ResolvedFinding& resolved) {
  std::string key = std::string(resolved.finding.rule).append(" ").append(name_of(resolved.severity));
  for (const ResolvedSide& side : std::span(resolved.sides).first(std::min<std::size_t>(resolved.sides.size(), 2)))
    key.append("\n").append(site_key(side.frames));
  return key;
}

}  // namespace

struct Reporter::State {
  struct Verdict {
    bool suppressed;
    std::size_t index;  // into the tally's suppressions or findings
  };

  std::vector<ResolvedSide> resolve(const Side& main, const std::vector<Side>& related) {
    std::vector<ResolvedSide> sides{{main, symbolizer.frames_of(main.stack)}};
    for (const Side& side : related) sides.push_back({side, symbolizer.frames_of(side.stack)});
    return sides;
  }

  // Suppressions come first and see whole stacks, so that a suppressed finding hides no other from the same lines.
  Verdict judge(const Finding& finding, Severity severity) {
    const ResolvedFinding resolved{finding, severity, resolve(finding.main, finding.related)};
    for (std::size_t i = 0; i < tally.suppressions.size(); ++i)
      for (const ResolvedSide& side : resolved.sides)
        if (tally.suppressions[i].matches(finding.rule, side.frames)) return {true, i};

    const auto [entry, is_new] = listed.try_emplace(listing_key(resolved), tally.findings.size());
    if (is_new) {
      tally.findings.push_back({severity});
      if (options.fail_on && severity >= *options.fail_on) failed = true;
      log(finding_record(tally.findings.size(), resolved));
      if (severity != Severity::note) print(finding_text(resolved));
    }
    return {false, entry->second};
  }

  void start() {
    if (std::exchange(started, true) || options.log_dir.empty()) return;
    outputs.start_log(options.log_dir);
    log(start_record(run, tally.loader, options));
  }

  void log(const std::string& record) {
    start();
    // It is a problem with an option, so `quiet` does not hide it.
    if (const std::string failure = outputs.log(record); !failure.empty()) outputs.print(notice_text(failure));
  }

  void print(const std::string& text) {
    if (!options.quiet) outputs.print(text);
  }

  Options options;
  const std::string run = environment("CLSAN_RUN_ID");
  std::atomic<bool> failed = false;

  std::mutex mutex;  // for all below
  Outputs outputs;
  Symbolizer symbolizer;
  Tally tally;
  std::unordered_map<std::string, std::size_t> listed;
  std::unordered_map<std::uint64_t, Verdict> verdicts;
  std::unordered_map<StackId, std::string> site_keys;
  bool started = false;
  bool summarised = false;
};

Reporter::Reporter(std::span<const std::string_view> rule_names, std::string loader)
    : state_(std::make_unique<State>()) {
  auto [options, problems] = parse_options(environment("CLSAN_OPTIONS"), rule_names);
  state_->tally.suppressions = read_suppressions(options.suppressions, rule_names, problems);
  state_->tally.loader = std::move(loader);
  state_->options = std::move(options);
  for (const std::string& problem : problems) state_->outputs.print(notice_text(problem));
  state_->start();
}

Reporter::~Reporter() = default;

const Options& Reporter::options() const { return state_->options; }

bool Reporter::report(const Finding& finding) {
  const std::optional<Severity> severity = severity_of(finding, options());
  if (!severity) return false;
  const std::uint64_t key = repeat_key(finding, *severity);

  const std::lock_guard lock(state_->mutex);
  auto known = state_->verdicts.find(key);
  if (known == state_->verdicts.end()) {
    if (state_->verdicts.size() == kMaxRememberedVerdicts) state_->verdicts.clear();
    known = state_->verdicts.emplace(key, state_->judge(finding, *severity)).first;
  }
  const auto [suppressed, index] = known->second;
  ++(suppressed ? state_->tally.suppressions[index].hits : state_->tally.findings[index].count);
  return !suppressed;
}

bool Reporter::halts(const Finding& finding) const {
  const std::optional<Severity> severity = severity_of(finding, options());
  return options().halt_on_error && severity && *severity >= options().fail_on.value_or(Severity::error);
}

std::string Reporter::site_of(StackId stack) {
  const std::lock_guard lock(state_->mutex);
  const auto [entry, is_new] = state_->site_keys.try_emplace(stack);
  if (is_new) entry->second = site_key(state_->symbolizer.frames_up_to_site(stack));
  return entry->second;
}

void Reporter::add_device(const std::string& name) {
  const std::lock_guard lock(state_->mutex);
  if (std::ranges::count(state_->tally.devices, name) != 0) return;
  state_->tally.devices.push_back(name);
  state_->log(device_record(name));
}

void Reporter::report_hang(const std::string& message, StackId stack, const std::vector<Side>& related) {
  const std::lock_guard lock(state_->mutex);
  const std::vector<ResolvedSide> sides = state_->resolve({.stack = stack}, related);
  state_->log(hang_record(message, sides));
  state_->print(hang_text(message, sides));
}

void Reporter::write_summary(const Summary& summary) {
  const std::lock_guard lock(state_->mutex);
  const auto was_hit = [](const Suppression& suppression) { return suppression.hits != 0; };
  const bool has_news = state_->started || std::ranges::any_of(state_->tally.suppressions, was_hit);
  if (!has_news || std::exchange(state_->summarised, true)) return;

  Summary whole = summary;
  if (const std::uint64_t losses = stack_table().losses(); losses != 0)
    whole.unwatched.push_back(
        {"the table of stacks was full, so stacks were cut short or lost", losses, "check fewer tests in one process"});
  state_->log(summary_record(whole, state_->tally));
  if (state_->run.empty()) state_->print(summary_text(whole, state_->tally));
}

int Reporter::exit_status(int own) const {
  const bool succeeds = (own & 0xff) == 0;  // all that the parent gets to see
  return succeeds && state_->failed && state_->run.empty() ? options().exitcode : own;
}

void Reporter::before_fork() {
  state_->mutex.lock();
  stack_table().before_fork();
}

void Reporter::after_fork(bool in_child) {
  stack_table().after_fork();
  const std::lock_guard lock(state_->mutex, std::adopt_lock);
  if (!in_child) return;
  state_->outputs.leave_log_after_fork();
  state_->tally.findings.clear();
  for (Suppression& suppression : state_->tally.suppressions) suppression.hits = 0;
  state_->listed.clear();
  state_->verdicts.clear();
  state_->failed = state_->started = state_->summarised = false;
}

}  // namespace clsan::report
