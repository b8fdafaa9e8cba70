#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <memory>
#include <stdexcept>

#include "rewrite/edits.h"
#include "rewrite/protocol.h"

namespace clang {
class ASTUnit;
}

namespace clsan::rewrite {

// Why the kernel gets no twin.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A unit's syntax tree, and the changes to its text.
class ParsedUnit {
 public:
  ParsedUnit(const Unit& unit, unsigned address_bits);
  ~ParsedUnit();

  clang::ASTContext& context() const;
  // The declarations at program scope that are the source's own.
  std::vector<const clang::Decl*> declarations() const;

  Range span_of(clang::SourceRange range) const;
  Range span_of(const clang::Stmt* statement) const { return span_of(statement->getSourceRange()); }
  Range comma_before(const clang::Expr* argument) const;
  Line line_of(const clang::Stmt* statement) const;

  // The type of a pointer to the value, in the words of whichever compiler builds the twin.
  std::string type_of_address(const clang::Expr* value) const;
  std::string type_of_pointer(const clang::Expr* pointer) const;

  // The arguments that a call needs in the twin even where it is not evaluated.
  void add_arguments(const clang::CallExpr* call, const std::string& text);

  const std::string& original() const { return unit_.text; }
  std::string rewritten() const { return edits.applied_to(unit_.text, {0, unit_.text.size()}); }

  Edits edits;

 private:
  const Unit& unit_;
  std::unique_ptr<clang::ASTUnit> tree_;
  Edits added_arguments_;
};

}  // namespace clsan::rewrite
