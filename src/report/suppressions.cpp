#include "report/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "report/user_input.h"

namespace clsan::report {
namespace {

// A '#' within a word, as in {lambda()#1}, starts no comment.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

using Field = Suppression::Field;

constexpr std::array<std::pair<std::string_view, Field>, 3> kPrefixes{
    {{"function", Field::function}, {"file", Field::file}, {"module", Field::module}}};

bool matches_whole(const std::string& glob, const char* text) { return fnmatch(glob.c_str(), text, FNM_NOESCAPE) == 0; }

bool matches_path(const std::string& glob, const std::string& path) {
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
    if (matches_whole(glob, path.c_str() + slash + 1)) return true;
  return matches_whole(glob, path.c_str());
}

// Fills in what the pattern says, or returns what is wrong with it.
std::string interpret(Suppression& suppression, std::span<const std::string_view> rule_names) {
  const std::string_view pattern = suppression.pattern;
  const std::size_t colon = pattern.find(':');
  if (colon == std::string_view::npos)
    return "expected RULE:GLOB, but '" + suppression.pattern.substr(0, 80) + "' has no colon";
  suppression.rule = trimmed(pattern.substr(0, colon));
  if (suppression.rule != "*" && std::ranges::count(rule_names, suppression.rule) == 0)
    return unknown_name_message("rule", suppression.rule, rule_names);

  std::string_view glob = trimmed(pattern.substr(colon + 1));
  const std::size_t prefix_end = glob.find(':');
  // "file::open" is a function.
  if (prefix_end != std::string_view::npos && !glob.substr(prefix_end).starts_with("::")) {
    const auto* prefix =
        std::ranges::find(kPrefixes, trimmed(glob.substr(0, prefix_end)), &std::pair<std::string_view, Field>::first);
    if (prefix != kPrefixes.end()) {
      suppression.field = prefix->second;
      glob = trimmed(glob.substr(prefix_end + 1));
    }
  }
  suppression.glob = glob;
  return glob.empty() ? "the glob is empty; write " + suppression.rule + ":* to match everywhere" : "";
}

}  // namespace

bool Suppression::matches(std::string_view finding_rule, const Frames& stack) const {
  if (rule != "*" && rule != finding_rule) return false;
  if (glob == "*") return true;  // even with no stack
  const auto tries = [&](Field candidate) { return field == Field::any || field == candidate; };
  return std::ranges::any_of(stack, [&](const Frame& frame) {
    return (tries(Field::function) && matches_whole(glob, frame.function.c_str())) ||
           (tries(Field::file) && matches_path(glob, frame.file)) ||
           (tries(Field::module) && matches_path(glob, frame.module));
  });
}

std::vector<Suppression> read_suppressions(std::span<const std::string> paths,
                                           std::span<const std::string_view> rule_names,
                                           std::vector<std::string>& problems) {
  std::vector<Suppression> suppressions;
  for (const std::string& path : paths) {
    std::string cause;
    const std::optional<std::string> text = read_text_file(path, cause);
    if (!text) {
      problems.emplace_back("cannot read the suppression file ").append(path).append(": ").append(cause);
      continue;
    }
    std::string_view rest = *text;
    for (int line = 1; !rest.empty(); ++line) {
      const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      Suppression suppression{path, line, std::string(trimmed(without_comment(rest.substr(0, length))))};
      rest.remove_prefix(length);
      if (suppression.pattern.empty()) continue;
      cause = interpret(suppression, rule_names);
      if (cause.empty())
        suppressions.push_back(std::move(suppression));
      else
        problems.emplace_back(path).append(":").append(std::to_string(line)).append(": ").append(cause);
    }
  }
  return suppressions;
}

}  // namespace clsan::report
