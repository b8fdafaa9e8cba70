#include "report/records.h"

#include <unistd.h>

#include <chrono>
#include <cstring>
#include <nlohmann/json.hpp>

#include "report/paths.h"
#include "report/sites.h"
#include "report/user_input.h"

namespace clsan::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

// Readers refuse huge records, and a program can have megabytes of arguments or of template names.
constexpr std::size_t kMaxTextSize = 2048;
constexpr std::size_t kMaxArgumentsSize = 32768;

std::string bounded(const std::string& text) { return text.substr(0, kMaxTextSize); }

std::string line(const Json& record) { return record.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

double now() { return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(); }

Json arguments() {
  const std::string packed =
      read_file("/proc/self/cmdline", kMaxArgumentsSize).value_or("").substr(0, kMaxArgumentsSize);
  Json list = Json::array();
  for (std::size_t at = 0; at < packed.size(); at += std::strlen(&packed[at]) + 1) list.push_back(&packed[at]);
  return list;
}

Json value_json(const std::optional<Severity>& fail_on) { return fail_on ? name_of(*fail_on) : "never"; }
Json value_json(const std::vector<FramePattern>& patterns) {
  Json texts = Json::array();
  for (const FramePattern& pattern : patterns) texts.push_back(pattern.text());
  return texts;
}
Json value_json(Liberties liberties) { return text_of(liberties); }
Json value_json(const auto& value) { return value; }

Json options_json(const Options& options) {
  Json values;
  for (const OptionInfo& option : option_table())
    values[std::string(option.name)] = std::visit([&](auto field) { return value_json(options.*field); }, option.field);
  for (const auto& [rule, severity] : options.rule_severity)
    values["rule." + rule] = severity ? name_of(*severity) : "off";
  return values;
}

Json stack_json(const Frames& frames) {
  Json stack = Json::array();
  for (const Frame& frame : frames) {
    Json& known = stack.emplace_back(Json::object());
    if (!frame.function.empty()) known["function"] = bounded(frame.function);
    if (!frame.file.empty()) known["file"] = bounded(frame.file);
    if (frame.line != 0) known["line"] = frame.line;
    if (!frame.module.empty()) known["module"] = frame.module;
    if (!frame.build_id.empty()) known["build_id"] = frame.build_id;
    if (!frame.module.empty()) known["offset"] = frame.offset;
    if (frame.python) known["language"] = "python";
    if (frame.kernel) known.update({{"language", "opencl"}, {"text", frame.source}});
    if (frame.site) known["site"] = true;
    if (frame.place) known["place"] = true;
  }
  return stack;
}

Json side_json(const ResolvedSide& resolved) {
  const auto& [side, frames] = resolved;
  return {{"role", side.role}, {"lane", side.lane}, {"step", side.step}, {"stack", stack_json(frames)}};
}

Json related_json(std::span<const ResolvedSide> sides) {
  Json related = Json::array();
  for (const ResolvedSide& side : sides.subspan(1)) related.push_back(side_json(side));
  return related;
}

std::string incident_record(const char* type, const std::string& message, std::span<const ResolvedSide> sides) {
  return line({{"type", type},
               {"message", message},
               {"stack", stack_json(sides[0].frames)},
               {"related", related_json(sides)},
               {"time", now()}});
}

}  // namespace

std::string start_record(const std::string& run, const std::string& loader, const Options& options) {
  return line({{"type", "start"},
               {"format", kFormat},
               {"version", CLSAN_VERSION},
               {"run", run},
               {"pid", getpid()},
               {"parent", getppid()},
               {"argv", arguments()},
               {"cwd", working_folder()},
               {"loader", loader},
               {"options", options_json(options)},
               {"time", now()}});
}

std::string device_record(const std::string& name) { return line({{"type", "device"}, {"name", name}}); }

std::string finding_record(std::size_t id, const ResolvedFinding& resolved, const std::string& label, bool held_back) {
  const auto& [finding, severity, sides] = resolved;
  Json record{{"type", "finding"},
              {"id", id},
              {"rule", finding.rule},
              {"severity", name_of(severity)},
              {"message", bounded(finding.message)},
              {"hint", finding.hint},
              {"fingerprint", fingerprint(finding.rule, sides)}};
  record.update(side_json(sides[0]));
  record.update({{"related", related_json(sides)},
                 {"missing", finding.missing},
                 {"thread", finding.thread != 0 ? finding.thread : gettid()},
                 {"time", now()},
                 {"label", bounded(label)}});
  if (held_back) record["held_back"] = true;
  return line(record);
}

std::string repeat_record(std::size_t id, const std::string& label) {
  return line({{"type", "repeat"}, {"id", id}, {"label", bounded(label)}});
}

std::string hang_record(const std::string& message, std::span<const ResolvedSide> sides) {
  return incident_record("hang", message, sides);
}

std::string crash_record(const std::string& message, std::span<const ResolvedSide> sides) {
  return incident_record("crash", message, sides);
}

std::string summary_record(const Summary& summary, const Tally& tally) {
  Json repeats = Json::object();
  for (std::size_t i = 0; i < tally.findings.size(); ++i)
    if (tally.findings[i].count > 1) repeats[std::to_string(i + 1)] = tally.findings[i].count;
  Json suppressions = Json::array();
  for (const Suppression& entry : tally.suppressions)
    suppressions.push_back(
        {{"file", entry.file}, {"line", entry.line}, {"pattern", entry.pattern}, {"hits", entry.hits}});
  Json watching = Json::array();
  for (const auto& [name, in_use, detail] : summary.watching)
    watching.push_back({{"name", name}, {"in_use", in_use}, {"detail", detail}});
  Json unwatched = Json::array();
  for (const auto& [reason, count, remedy] : summary.unwatched)
    unwatched.push_back({{"reason", bounded(reason)}, {"count", count}, {"remedy", bounded(remedy)}});
  return line({{"type", "summary"},
               {"loader", tally.loader},
               {"devices", tally.devices},
               {"calls", summary.calls},
               {"commands", summary.commands},
               {"launches", summary.launches},
               {"checked_launches", summary.checked_launches},
               {"repeats", repeats},
               {"suppressions", suppressions},
               {"watching", watching},
               {"unwatched", unwatched},
               {"unmodelled", summary.unmodelled}});
}

}  // namespace clsan::report
