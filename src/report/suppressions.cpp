#include "report/suppressions.h"

#include <algorithm>

#include "report/user_input.h"

namespace clsan::report {
namespace {

// A '#' within a word, as in {lambda()#1}, starts no comment.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : line.substr(0, std::min(line.find(" #"), line.find("\t#")));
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

  suppression.where = FramePattern(pattern.substr(colon + 1));
  return suppression.where.glob().empty() ? "the glob is empty; write " + suppression.rule + ":* to match everywhere"
                                          : "";
}

}  // namespace

bool Suppression::matches(std::string_view finding_rule, const Frames& stack) const {
  if (rule != "*" && rule != finding_rule) return false;
  if (stack.empty()) return where.matches({});  // so that RULE:* holds
  return std::ranges::any_of(stack, [&](const Frame& frame) { return where.matches(frame); });
}

std::optional<std::size_t> first_match(std::span<const Suppression> lines, std::string_view rule,
                                       std::span<const ResolvedSide> sides) {
  for (std::size_t i = 0; i < lines.size(); ++i)
    for (const ResolvedSide& side : sides)
      if (lines[i].matches(rule, side.frames)) return i;
  return std::nullopt;
}

std::vector<Suppression> read_suppressions(std::span<const std::string> paths,
                                           std::span<const std::string_view> rule_names,
                                           std::vector<std::string>& problems) {
  std::vector<Suppression> suppressions;
  for (const std::string& path : paths) {
    const std::string text = read_users_file(path, "suppression file", problems);
    std::string_view rest = text;
    for (int line = 1; !rest.empty(); ++line) {
      const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      Suppression suppression{path, line, std::string(trimmed(without_comment(rest.substr(0, length))))};
      rest.remove_prefix(length);
      if (suppression.pattern.empty()) continue;
      const std::string cause = interpret(suppression, rule_names);
      if (cause.empty())
        suppressions.push_back(std::move(suppression));
      else
        problems.emplace_back(path).append(":").append(std::to_string(line)).append(": ").append(cause);
    }
  }
  return suppressions;
}

}  // namespace clsan::report
