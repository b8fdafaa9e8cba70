// Lends the library's own code to the Python command, so that neither has a copy of the other's. clsan/native.py is
// the other end. A request and its answer are lists of words, which are bytes, since paths need not be UTF-8.

#include <array>
#include <climits>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "kernel_helper.h"
#include "launch.h"
#include "report/function_name.h"
#include "report/places.h"
#include "report/sites.h"
#include "report/text.h"

namespace clsan::command {
namespace {

using namespace report;
using Json = nlohmann::json;
using Words = std::vector<std::string>;
using Arguments = std::span<const std::string>;

Words rule_names;
std::vector<std::vector<Suppression>> suppression_sets;

std::vector<std::string_view> rules() { return {rule_names.begin(), rule_names.end()}; }

void refuse_on(const Words& problems) {
  if (!problems.empty()) throw std::runtime_error(problems.front());
}

Words followed_by(Words words, const Assignments& pairs) {
  for (const auto& [name, value] : pairs) words.insert(words.end(), {name, value});
  return words;
}

// The text of CLSAN_OPTIONS, then a name and a value for each flag.
Options options_from(Arguments words) {
  Assignments flags;
  for (std::size_t i = 1; i + 1 < words.size(); i += 2) flags.emplace_back(words[i], words[i + 1]);
  return options_of(words[0], flags, rules());
}

std::vector<ResolvedSide> sides_from(const Json& request) {
  std::vector<ResolvedSide> sides;
  for (const Json& side : request.at("sides")) {
    Frames frames;
    for (const Json& frame : side.at("stack"))
      frames.push_back({.function = frame.value("function", ""),
                        .file = frame.value("file", ""),
                        .line = static_cast<int>(std::min<std::uint64_t>(frame.value("line", 0UL), INT_MAX)),
                        .module = frame.value("module", ""),
                        .offset = frame.value("offset", 0UL),
                        .python = frame.value("language", "") == "python",
                        .kernel = frame.value("language", "") == "opencl",
                        .site = frame.contains("site"),
                        .place = frame.contains("place"),
                        .source = frame.value("text", "")});
    sides.push_back({{side.value("role", "")}, frames});
  }
  return sides;
}

Words set_rule_names(Arguments names) {
  rule_names.assign(names.begin(), names.end());
  return {};
}

Words read_options(Arguments words) {
  const Options options = options_from(words);
  return followed_by({options_text(options)}, assignments_of(options, true));
}

Words preloadable(Arguments paths) { return can_be_preloaded(paths[0]) ? Words{paths[0]} : Words{}; }

Words helper_problem(Arguments libraries) { return {kernel_helper_problem(libraries[0])}; }

Words loading(Arguments libraries) { return followed_by({}, loading_variables(libraries[0])); }

Words launch(Arguments words) {
  const Launch launch = prepare_launch(words[0], options_from(words.subspan(1)));
  return followed_by({launch.run_id, launch.log_dir, std::to_string(launch.inbox)}, launch.variables);
}

// The number of the set, then the file, line and pattern of each suppression.
Words load_suppressions(Arguments paths) {
  Words problems;
  Words answer{std::to_string(suppression_sets.size())};
  for (const Suppression& line : suppression_sets.emplace_back(read_suppressions(paths, rules(), problems)))
    answer.insert(answer.end(), {line.file, std::to_string(line.line), line.pattern});
  refuse_on(problems);
  return answer;
}

Words function_names(Arguments symbols) {
  Words names;
  for (const std::string& symbol : symbols) names.push_back(function_name(symbol.c_str()));
  return names;
}

Json match_suppression(const Json& request) {
  const auto line = first_match(suppression_sets.at(request.at("set")), request.value("rule", ""), sides_from(request));
  return line ? Json(*line) : Json();
}

Json find_sites(const Json& request) {
  std::vector<ResolvedSide> sides = sides_from(request);
  Json sites = Json::array();
  for (auto& [side, frames] : sides) {
    for (Frame& frame : frames) frame.site = false;
    mark_site(frames);
    sites.push_back(std::ranges::find_if(frames, &Frame::site) - frames.begin());
  }
  return {{"sites", sites}, {"fingerprint", fingerprint(request.value("rule", ""), sides)}};
}

Json find_places(const Json& request) {
  std::vector<ResolvedSide> sides = sides_from(request);
  std::vector<FramePattern> wrappers;
  for (const Json& wrapper : request.at("wrappers")) wrappers.emplace_back(wrapper.get<std::string>());
  for (auto& [side, frames] : sides)
    for (Frame& frame : frames) frame.place = false;
  const Blame blame = mark_places(sides, wrappers);

  Json marks = Json::array();
  for (const auto& [side, frames] : sides) {
    Json& of_side = marks.emplace_back(Json::array());
    for (const Frame& frame : frames) of_side.push_back({frame.place, is_test_runner(frame)});
  }
  constexpr std::array kNames{"sites", "caller", "test", "program"};
  return {{"marks", marks}, {"blame", kNames.at(static_cast<std::size_t>(blame))}};
}

Json max_tests_to_blame(const Json&) { return kMaxTestsToBlame; }

Json describe_finding(const Json& request) {
  const std::string rule = request.at("rule");
  const std::string hint = request.at("hint");
  const Finding finding{.rule = rule, .message = request.at("message"), .hint = hint, .missing = request.at("missing")};
  const Severity severity = severity_named(request.value("severity", "")).value_or(Severity::error);
  return finding_text({finding, severity, sides_from(request)}, {.colour = request.at("colour")},
                      request.at("remarks").get<Words>());
}

Json describe_incident(const Json& request) {
  return incident_text(request.value("kind", ""), request.value("message", ""), sides_from(request),
                       {.colour = request.at("colour")});
}

Json describe_launches(const Json& request) {
  return launches_line({.launches = request.at("launches"), .checked_launches = request.at("checked")});
}

Json describe_gaps(const Json& request) {
  Summary summary{.unmodelled = request.at("unmodelled")};
  for (const Json& way : request.at("not_watching")) summary.watching.push_back({way.at(0), false, way.at(1)});
  for (const Json& gap : request.at("unwatched")) summary.unwatched.push_back({gap.at(0), gap.at(1), gap.at(2)});
  return gap_lines(summary);
}

template <Json (*answer)(const Json&)>
Words in_json(Arguments words) {
  return {answer(Json::parse(words[0])).dump(-1, ' ', false, Json::error_handler_t::replace)};
}

const std::map<std::string_view, Words (*)(Arguments)> kRequests{
    {"set_rule_names", set_rule_names},
    {"read_options", read_options},
    {"preloadable", preloadable},
    {"helper_problem", helper_problem},
    {"loading", loading},
    {"launch", launch},
    {"load_suppressions", load_suppressions},
    {"function_names", function_names},
    {"match_suppression", in_json<match_suppression>},
    {"find_sites", in_json<find_sites>},
    {"find_places", in_json<find_places>},
    {"max_tests_to_blame", in_json<max_tests_to_blame>},
    {"describe_finding", in_json<describe_finding>},
    {"describe_incident", in_json<describe_incident>},
    {"describe_launches", in_json<describe_launches>},
    {"describe_gaps", in_json<describe_gaps>},
};

}  // namespace

// Each word ends with a NUL. The answer's first is "ok" or "refused", and it lasts until the next request.
extern "C" [[gnu::visibility("default")]] const char* clsan_ask(const char* request, std::size_t* size) {
  Words words;
  for (std::size_t at = 0; at < *size; at += words.back().size() + 1) words.emplace_back(request + at);
  static std::string answer;
  try {
    answer.assign("ok").push_back('\0');
    for (const std::string& word : kRequests.at(words.at(0))(Arguments(words).subspan(1)))
      answer.append(word, 0, word.find('\0')).push_back('\0');
  } catch (const std::exception& error) {
    answer.assign("refused").append(1, '\0').append(error.what()).push_back('\0');
  }
  *size = answer.size();
  return answer.data();
}

}  // namespace clsan::command
