#include "model/kernel_tokens.h"

#include <algorithm>

namespace clsan::model {
namespace {

constexpr std::string_view kLongOperators = " <<= >>= ++ -- -> += -= *= /= %= &= |= ^= == != <= >= && || << >> ## ";
constexpr std::string_view kOtherSpellings = " <% %> <: %: ?? ";  // digraphs and trigraphs

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0; }

std::string without_line_continuations(std::string_view source) {
  std::string joined;
  for (const char c : source) {
    if (c == '\n' && joined.ends_with('\\'))
      joined.pop_back();
    else if (c != '\r')
      joined += c;
  }
  return joined;
}

// Of the comment, literal, word, operator or single character at the start of `text`.
std::size_t token_size(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  std::size_t size = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0] && text[size] != '\n') size += text[size] == '\\' ? 2 : 1;
    return size < text.size() && text[size] == text[0] ? size + 1 : std::min(size, text.size());
  }
  if (is_letter(text[0]) || is_digit(text[0])) {
    const auto continues = [&](char c) { return is_letter(c) || is_digit(c) || (c == '.' && is_digit(text[0])); };
    while (size < text.size() && continues(text[size])) ++size;
    return size;
  }
  if (text[0] <= ' ' || text.size() == 1 || text[1] <= ' ') return 1;
  for (const Token candidate : {text.substr(0, 3), text.substr(0, 2)})
    if (is_among(candidate, kLongOperators) || is_among(candidate, kOtherSpellings)) return candidate.size();
  return 1;
}

}  // namespace

bool is_among(Token token, std::string_view words) {
  if (token.empty()) return false;
  for (std::size_t at = words.find(token); at != std::string_view::npos; at = words.find(token, at + 1))
    if (words[at - 1] == ' ' && words[at + token.size()] == ' ') return true;
  return false;
}

bool is_identifier(Token token) { return !token.empty() && is_letter(token[0]); }
bool is_number(Token token) { return !token.empty() && is_digit(token[0]); }

Source::Source(std::string_view text) : text_(without_line_continuations(text)) {
  split(text_);
  pair_brackets();
}

bool Source::has_attribute(std::size_t first, std::size_t last) const {
  const auto next = std::ranges::lower_bound(attributes_, first);
  return next != attributes_.end() && *next <= last;
}

TokenSet Source::macros_yielding(Token wanted) const {
  TokenSet found;
  Tokens pending{wanted};
  while (!pending.empty()) {
    const auto users = macros_naming_.find(pending.back());
    pending.pop_back();
    if (users == macros_naming_.end()) continue;
    for (const Token macro : users->second)
      if (found.insert(macro).second) pending.push_back(macro);
  }
  return found;
}

void Source::split(std::string_view text) {
  Tokens line;
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = token_size(text);
    const Token token = text.substr(0, size);
    if (token == "\n") add_line(line);
    const bool is_space = !is_letter(token[0]) && token[0] <= ' ';
    if (is_space || token.starts_with("//") || token.starts_with("/*")) continue;
    if (is_among(token, kOtherSpellings)) is_plain_ = false;
    line.push_back(token);
  }
  add_line(line);
}

void Source::add_line(Tokens& line) {
  if (!line.empty() && line[0] == kDirective) {
    if (line.size() > 2 && line[1] == "define") add_macro(line[2], std::span(line).subspan(3));
    if (line.size() > 1 && line[1] == "include") includes_files_ = true;
    if (line.size() > 1) open_conditions_ += line[1].starts_with("if") ? 1 : line[1] == "endif" ? -1 : 0;
    if (line.size() > 2 && line[1] == "pragma") has_unknown_pragma_ |= !is_among(line[2], " OPENCL unroll nounroll ");
    line.resize(1);
  }
  for (const Token token : line) add_unless_attribute(token);
  conditions_.resize(tokens_.size(), open_conditions_);
  line.clear();
}

void Source::add_unless_attribute(Token token) {
  has_unknown_pragma_ |= token == "_Pragma";
  if (token == "__attribute__" && attribute_depth_ < 0) {
    attribute_depth_ = 0;
    attributes_.push_back(tokens_.size());
  }
  if (attribute_depth_ < 0) return tokens_.push_back(token);
  if (token == "(") ++attribute_depth_;
  if (token == ")" && --attribute_depth_ == 0) attribute_depth_ = -1;
}

void Source::add_macro(Token name, std::span<const Token> rest) {
  TokenSet parameters;
  if (!rest.empty() && rest[0] == "(" && rest[0].data() == name.data() + name.size()) {
    const auto end = std::ranges::find(rest, ")");
    parameters.insert(rest.begin(), end);
    rest = {end == rest.end() ? end : end + 1, rest.end()};
  }
  macros_.insert(name);
  int depth = 0;
  for (const Token token : rest) {
    depth += opens(token) ? 1 : closes(token) ? -1 : 0;
    if (depth < 0) is_plain_ = false;
    if (is_identifier(token) && parameters.contains(token)) continue;
    macros_naming_[token].push_back(name);
  }
  if (depth != 0) is_plain_ = false;
}

void Source::pair_brackets() {
  partners_.resize(tokens_.size());
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < tokens_.size() && is_plain_; ++at) {
    if (opens(tokens_[at])) open.push_back(at);
    if (!closes(tokens_[at])) continue;
    is_plain_ = !open.empty() && is_among(std::string(tokens_[open.back()]).append(tokens_[at]), " () [] {} ");
    if (!is_plain_) return;
    partners_[at] = open.back();
    partners_[open.back()] = at;
    open.pop_back();
  }
  is_plain_ = is_plain_ && open.empty();
}

}  // namespace clsan::model
