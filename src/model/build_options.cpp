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

BuildOptions::BuildOptions(std::string_view options) {
  const std::vector<std::string> words = split_words(options);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (!word.starts_with("-D") && !word.starts_with("-I")) {
      if (!word.empty()) others.push_back(word);
      continue;
    }
    std::string value = word.size() == 2 && at + 1 < words.size() ? words[++at] : word.substr(2);
    if (value.empty()) continue;
    if (word[1] == 'I') {
      include_folders.push_back(std::move(value));
      continue;
    }
    if (const auto equals = std::ranges::find(value, '='); equals != value.end())
      *equals = ' ';
    else
      value += " 1";
    definitions.append("#define ").append(value).append("\n");
  }
}

}  // namespace clsan::model
