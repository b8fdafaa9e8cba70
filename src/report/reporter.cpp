#include "report/reporter.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "report/hash.h"
#include "report/kernel_frame.h"
#include "report/last_calls.h"
#include "report/outputs.h"
#include "report/owned_mutex.h"
#include "report/paths.h"
#include "report/places.h"
#include "report/records.h"
#include "report/sites.h"
#include "report/stack_table.h"
#include "report/symbolizer.h"
#include "report/text.h"

namespace clsan::report {
namespace {

constexpr std::size_t kMaxRememberedVerdicts = 65536;
constexpr std::size_t kFramesOfLastCalls = 3;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string_view test_label() {
  for (const char* variable : {"CLSAN_LABEL", "PYTEST_CURRENT_TEST"})
    if (const char* label = std::getenv(variable); label != nullptr && *label != '\0') return label;
  return {};
}

// Empty if the rule is off.
std::optional<Severity> severity_of(const Finding& finding, const Options& options) {
  const auto chosen = options.rule_severity.find(finding.rule);
  return chosen != options.rule_severity.end() ? chosen->second : finding.severity;
}

std::uint64_t mix_side(std::uint64_t key, const Side& side) {
  key = mix(key, side.stack);
  if (!side.in_kernel) return key;
  const auto& [function, file, line, text] = *side.in_kernel;
  return hash_bytes(text, hash_bytes(file, hash_bytes(function, mix(key, line))));
}

std::uint64_t repeat_key(const Finding& finding, Severity severity) {
  std::uint64_t key = mix_side(hash_bytes(finding.rule, static_cast<std::uint64_t>(severity)), finding.main);
  for (const Side& side : finding.related) key = mix_side(key, side);
  return key;
}

// With the severity, so that a guess cannot hide a certainty on the same lines.
std::string listing_key(const ResolvedFinding& resolved, std::string (*key_of)(const Frames&)) {
  std::string key = std::string(resolved.finding.rule).append(" ").append(name_of(resolved.severity));
  for (const ResolvedSide& side : deciding_sides(resolved.sides))
    key.append("\n").append(key_of(side.frames)).append(kernel_key(side.frames));
  return key;
}

bool halts_at(Severity severity, const Options& options) {
  return options.halt_on_error && severity >= options.fail_on.value_or(Severity::error);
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
    for (auto& [side, frames] : sides)
      if (side.in_kernel) frames.insert(frames.begin(), kernel_frame(*side.in_kernel));
    return sides;
  }

  // Suppressions come first and see whole stacks, so that a suppressed finding hides no other from the same lines.
  Verdict judge(const Finding& finding, Severity severity) {
    ResolvedFinding resolved{finding, severity, resolve(finding.main, finding.related)};
    if (const auto line = first_match(tally.suppressions, finding.rule, resolved.sides)) return {true, *line};

    const Blame blame = mark_places(resolved.sides, options.wrappers);
    const std::string sites = listing_key(resolved, site_key);
    const std::string key = sites + listing_key(resolved, place_key);
    if (const auto found = listed.find(key); found != listed.end()) return {false, found->second};
    if (blame == Blame::test) {
      // One beyond the limit is listed, so that the reader of the log sees that there were too many.
      std::vector<std::size_t>& tests = blamed_tests[sites];
      if (tests.size() > kMaxTestsToBlame) return {false, tests.back()};
      tests.push_back(tally.findings.size());
    }
    listed.emplace(key, tally.findings.size());
    list(resolved);
    return {false, tally.findings.size() - 1};
  }

  void list(const ResolvedFinding& resolved) {
    const auto& [finding, severity, sides] = resolved;
    tally.findings.push_back({severity, std::string(test_label())});
    if (options.fail_on && severity >= *options.fail_on) failed = true;
    // The launcher decides whether the baseline excuses it, and prints it if not.
    const bool held_back =
        !halts_at(severity, options) && known.find(fingerprint(finding.rule, sides)) != std::string::npos;
    log(finding_record(tally.findings.size(), resolved, tally.findings.back().label, held_back));
    if (severity != Severity::note && (!held_back || log_is_lost)) print(finding_text(resolved, {working_folder()}));
  }

  void count(std::size_t index) {
    Tally::Listed& finding = tally.findings[index];
    ++finding.count;
    if (const std::string_view label = test_label(); label != finding.label) {
      finding.label = label;
      log(repeat_record(index + 1, finding.label));
    }
  }

  void start() {
    if (std::exchange(started, true) || (options.log_dir.empty() && run.empty())) return;
    outputs.start_log(options.log_dir, run);
    log(start_record(run, tally.loader, options));
  }

  void log(const std::string& record) {
    start();
    // It is a problem with an option, so `quiet` does not hide it.
    if (const std::string failure = outputs.log(record); !failure.empty()) outputs.print(notice_text(failure));
    log_is_lost = outputs.log_is_lost();
  }

  void print(const std::string& text) {
    if (!options.quiet) outputs.print(text);
  }

  Options options;
  const std::string run = environment("CLSAN_RUN_ID");
  const std::string known = environment("CLSAN_KNOWN");  // the fingerprints of the launcher's baseline
  std::atomic<bool> failed = false;
  std::atomic<bool> log_is_lost = false;

  OwnedMutex mutex;  // for all below
  Outputs outputs;
  Symbolizer symbolizer;
  Tally tally;
  std::unordered_map<std::string, std::size_t> listed;
  std::unordered_map<std::string, std::vector<std::size_t>> blamed_tests;  // by sites
  std::unordered_map<std::uint64_t, Verdict> verdicts;
  std::unordered_map<StackId, std::string> site_keys;
  bool started = false;
  bool summarised = false;
  bool crashed = false;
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
  const auto known = state_->verdicts.find(key);
  const bool is_new = known == state_->verdicts.end();
  const std::uint64_t misses = state_->symbolizer.misses();
  const auto [suppressed, index] = is_new ? state_->judge(finding, *severity) : known->second;
  if (is_new && state_->symbolizer.misses() == misses) {
    if (state_->verdicts.size() == kMaxRememberedVerdicts) state_->verdicts.clear();
    state_->verdicts.emplace(key, State::Verdict{suppressed, index});
  }
  if (suppressed)
    ++state_->tally.suppressions[index].hits;
  else
    state_->count(index);
  return !suppressed;
}

bool Reporter::halts(const Finding& finding) const {
  const std::optional<Severity> severity = severity_of(finding, options());
  return severity && halts_at(*severity, options());
}

std::string Reporter::site_of(StackId stack) {
  const std::lock_guard lock(state_->mutex);
  const auto [entry, is_new] = state_->site_keys.try_emplace(stack);
  if (!is_new) return entry->second;
  Symbolizer& symbolizer = state_->symbolizer;
  ResolvedSide side{{}, options().wrappers.empty() ? symbolizer.frames_up_to_site(stack) : symbolizer.frames_of(stack)};
  mark_places({&side, 1}, options().wrappers);
  return entry->second = place_key(side.frames);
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
  state_->print(incident_text("hang", message, sides, {working_folder()}));
}

void Reporter::report_crash(const std::string& message, StackId stack, bool certain) {
  if (state_->mutex.is_held_by_this_thread()) return;
  const std::lock_guard lock(state_->mutex);
  if (!state_->started || state_->summarised || std::exchange(state_->crashed, true)) return;
  std::vector<ResolvedSide> sides = state_->resolve({.stack = stack}, last_calls());
  for (ResolvedSide& call : std::span(sides).subspan(1)) {
    const std::size_t site = std::ranges::find_if(call.frames, &Frame::site) - call.frames.begin();
    call.frames.resize(std::min(call.frames.size(), site + kFramesOfLastCalls));
  }
  state_->log(crash_record(message, sides));
  if (certain && (state_->run.empty() || state_->log_is_lost))
    state_->print(incident_text("crash", message, sides, {working_folder()}));
}

void Reporter::write_summary(const Summary& summary) {
  if (state_->mutex.is_held_by_this_thread()) return;
  const std::lock_guard lock(state_->mutex);
  const auto was_hit = [](const Suppression& suppression) { return suppression.hits != 0; };
  const bool has_news = state_->started || std::ranges::any_of(state_->tally.suppressions, was_hit);
  if (!has_news || std::exchange(state_->summarised, true)) return;

  Summary whole = summary;
  if (const std::uint64_t losses = stack_table().losses(); losses != 0)
    whole.unwatched.push_back(
        {"a stack was cut short or lost, so findings may lack callers", losses, "check fewer tests in one process"});
  if (const std::uint64_t misses = state_->symbolizer.misses(); misses != 0)
    whole.unwatched.push_back({"a frame went without its line, as no descriptor was free", misses, "raise ulimit -n"});
  state_->log(summary_record(whole, state_->tally));
  if (state_->run.empty() || state_->log_is_lost) state_->print(summary_text(whole, state_->tally));
}

int Reporter::exit_status(int own) const {
  const bool succeeds = (own & 0xff) == 0;  // all that the parent gets to see
  const bool launcher_judges = !state_->run.empty() && !state_->log_is_lost;
  return succeeds && state_->failed && !launcher_judges ? options().exitcode : own;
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
  state_->blamed_tests.clear();
  state_->verdicts.clear();
  state_->failed = state_->log_is_lost = state_->started = state_->summarised = state_->crashed = false;
}

}  // namespace clsan::report
