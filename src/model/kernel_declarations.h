#pragma once

#include <optional>

#include "model/kernel_tokens.h"

namespace clsan::model {

// The declaration of a pointer.
struct Pointer {
  Token name;  // empty for a parameter that is not plainly a pointer
  std::size_t at = 0;
  bool to_const = false;
};

struct Function {
  std::size_t body;  // where it opens
  std::vector<Pointer> parameters;
};

// What a source says about the names that a kernel may use.
class Declarations {
 public:
  explicit Declarations(const Source& source);

  // Nothing unless it has one plain definition, whose parameters can be counted.
  std::optional<Function> function(Token name) const;
  std::vector<Pointer> local_pointers(const Function& function) const;

  // Whether the body may use a pointer in a way that its tokens do not show.
  bool may_hide_uses(const Function& function) const;

  // Included files define macros too, so any name that is not known to be a function may be one.
  bool may_be_macro(Token name) const;

  // An array with too few subscripts is a pointer into the buffer, not a value.
  int rank_of_member(Token name) const;

 private:
  void find_functions();
  void find_arrays();
  Pointer parameter(std::size_t first, std::size_t end) const;
  void add_pointers_of_statement(std::size_t first, std::vector<Pointer>& found) const;

  const Source& source_;
  TokenSet macros_with_commas_;
  TokenSet macros_that_paste_;
  std::unordered_map<Token, std::vector<std::size_t>> definitions_;  // where their parameter lists open
  TokenSet taking_references_;                                       // in C++ for OpenCL
  std::unordered_map<Token, int> member_ranks_;
  bool has_array_types_ = false;
};

// An identifier, but no keyword that an operand can follow.
bool is_name(Token token);

}  // namespace clsan::model
