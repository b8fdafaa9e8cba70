#include "report/frame_pattern.h"

#include <fnmatch.h>

#include <array>
#include <charconv>

#include "report/user_input.h"

namespace clsan::report {
namespace {

bool matches_whole(const std::string& glob, const char* text) { return fnmatch(glob.c_str(), text, FNM_NOESCAPE) == 0; }

bool matches_path(const std::string& glob, const std::string& path) {
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
    if (matches_whole(glob, path.c_str() + slash + 1)) return true;
  return matches_whole(glob, path.c_str());
}

// Removes ":LINE" from the end, and returns the number or zero.
int take_line(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return 0;
  int line = 0;
  if (std::from_chars(text.begin() + colon + 1, text.end(), line).ptr != text.end() || line <= 0) return 0;
  text = text.substr(0, colon);
  return line;
}

}  // namespace

FramePattern::FramePattern(std::string_view text) : text_(text) {
  constexpr std::array<std::pair<std::string_view, Field>, 3> kPrefixes{
      {{"function", Field::function}, {"file", Field::file}, {"module", Field::module}}};
  const std::size_t colon = text.find(':');
  // "file::open" is a function.
  if (colon != std::string_view::npos && !text.substr(colon).starts_with("::"))
    for (const auto& [prefix, field] : kPrefixes)
      if (trimmed(text.substr(0, colon)) == prefix) field_ = field;
  text = trimmed(field_ == Field::any ? text : text.substr(colon + 1));
  if (field_ == Field::file) line_ = take_line(text);
  glob_ = text;
}

bool FramePattern::matches(const Frame& frame) const {
  if (line_ != 0 && line_ != frame.line) return false;
  return (tries(Field::function) && matches_whole(glob_, frame.function.c_str())) ||
         (tries(Field::file) && matches_path(glob_, frame.file)) ||
         (tries(Field::module) && matches_path(glob_, frame.module));
}

}  // namespace clsan::report
