#include "model/build_options.h"

#include <algorithm>
#include <vector>

namespace clsan::model {
namespace {

// Quotes keep a value with spaces together.
std::vector<std::string> split_words(std::string_view options) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : options) {
    const bool is_space = static_cast<unsigned char>(c) <= ' ';
    if ((c == '"' || c == '\'') && (!quote || quote == c)) {
      quote = quote ? '\0' : c;
    } else if (is_space && !quote) {
      if (!words.back().empty()) words.emplace_back();
    } else if (c != '\\') {
      words.back() += is_space ? ' ' : c;
    }
  }
  return words;
}

}  // namespace

std::string macros_defined_by(std::string_view options) {
  const std::vector<std::string> words = split_words(options);
  std::string lines;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!words[at].starts_with("-D")) continue;
    std::string macro = words[at] == "-D" && at + 1 < words.size() ? words[++at] : words[at].substr(2);
    if (macro.empty()) continue;
    if (const auto equals = std::ranges::find(macro, '='); equals != macro.end())
      *equals = ' ';
    else
      macro += " 1";
    lines.append("#define ").append(macro).append("\n");
  }
  return lines;
}

}  // namespace clsan::model
