#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace clsan::model {

using Token = std::string_view;
using Tokens = std::vector<Token>;
using TokenSet = std::unordered_set<Token>;

constexpr Token kDirective = "#";  // stands for a whole preprocessor line

// `words` has a space on either side of each.
bool is_among(Token token, std::string_view words);
bool is_identifier(Token token);
bool is_number(Token token);
inline bool opens(Token token) { return token == "(" || token == "[" || token == "{"; }
inline bool closes(Token token) { return token == ")" || token == "]" || token == "}"; }

// OpenCL C as tokens, with its brackets paired and its macros set aside.
class Source {
 public:
  explicit Source(std::string_view text);
  Source(const Source&) = delete;

  // Empty beyond either end.
  Token operator[](std::size_t at) const { return at < tokens_.size() ? tokens_[at] : Token(); }
  std::size_t size() const { return tokens_.size(); }
  std::size_t partner(std::size_t bracket) const { return partners_[bracket]; }
  std::size_t after(std::size_t at) const { return (opens((*this)[at]) ? partners_[at] : at) + 1; }

  bool is_plain() const { return is_plain_; }  // the brackets are as they seem
  bool includes_files() const { return includes_files_; }
  bool is_macro(Token name) const { return macros_.contains(name); }
  bool is_in_macros(Token name) const { return is_macro(name) || macros_naming_.contains(name); }

  // Before any of these tokens.
  bool has_attribute(std::size_t first, std::size_t last) const;
  // How many #if directives the token is inside.
  int conditions_at(std::size_t at) const { return conditions_[at]; }
  bool may_pack_structs() const { return has_unknown_pragma_ || is_in_macros("_Pragma"); }

  // The macros that have `wanted` in their bodies, or use one that does.
  TokenSet macros_yielding(Token wanted) const;

 private:
  void split(std::string_view text);
  void add_line(Tokens& line);
  void add_unless_attribute(Token token);
  void add_macro(Token name, std::span<const Token> rest);
  void pair_brackets();

  std::string text_;
  Tokens tokens_;
  std::vector<std::size_t> partners_;
  std::vector<std::size_t> attributes_;
  std::vector<int> conditions_;  // by token
  int open_conditions_ = 0;
  TokenSet macros_;
  std::unordered_map<Token, Tokens> macros_naming_;  // by each token of their bodies, less their parameters
  bool includes_files_ = false;
  bool has_unknown_pragma_ = false;
  bool is_plain_ = true;
  int attribute_depth_ = -1;  // outside any
};

}  // namespace clsan::model
