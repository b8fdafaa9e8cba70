#pragma once

#include <functional>
#include <map>
#include <set>

#include "rewrite/launch_layout.h"
#include "rewrite/parsed_unit.h"

namespace clsan::rewrite {

// "global", "local", "constant" or "generic". Empty for private memory, which is not checked.
std::string space_of(clang::QualType type);

// Whether a variable of this type has a region beside it: an image, or a pointer that can leave private memory.
bool has_region(clang::QualType type);

// Whether it keeps what one launch stores for the next.
bool is_shared(const clang::VarDecl& variable);

// What the functions of one twin need between them.
struct TwinDraft {
  // False for a built-in. Otherwise the function becomes part of the twin.
  std::function<bool(const clang::FunctionDecl*)> include;

  std::string kernel;
  Twin twin;
  std::map<const clang::VarDecl*, std::size_t> variable_slots;
  std::map<std::string, std::size_t> scratch_sizes;  // by address space
  std::size_t local_variables = 0;
  bool has_copies = false;
  bool has_global_variables = false;  // anywhere in the program
  bool has_shared_variables = false;
  bool may_skip_local_variable = false;
};

// Puts a check around every access in one function's body. The names that it writes are those of checks.cl.
class FunctionRewriter {
 public:
  FunctionRewriter(ParsedUnit& unit, const clang::FunctionDecl& function, TwinDraft& draft);

  // Returns declarations for the start of the body.
  std::string rewrite();

  static std::string region_of_parameter(unsigned index);

 private:
  using Expr = clang::Expr;

  // Part of what a pointer points at.
  struct Part {
    std::size_t offset = 0;
    std::size_t size = 0;
    std::uint32_t use = 0;
  };

  // accesses.cpp
  void visit(const clang::Stmt* statement);
  void visit_children(const clang::Stmt* statement);
  void visit_declaration(const clang::DeclStmt* statement);
  void visit_assignment(const clang::BinaryOperator* assignment);
  void visit_call(const clang::CallExpr* call);
  // With no `use`, only its address is taken.
  void visit_place(const Expr* place, std::uint32_t use);
  void refuse_if_shared(const clang::VarDecl* variable) const;
  void check_place(const Expr* place, const Expr* pointer, Part part);
  void check_pointer(const Expr* pointer, Part part, const Expr* site);
  // What follows the pointer in a call of __clsan_check_`space`.
  std::string check_arguments(const std::string& space, Part part, const Expr* site, const Expr* pointer);
  std::size_t add_site(const Expr* site);
  std::size_t size_of(clang::QualType type) const;
  static std::uint32_t load_of(clang::QualType type);

  // origins.cpp. An origin is an expression that gives a region.
  void find_escaping_variables(const clang::Stmt* statement);
  std::string origin_of(const Expr* pointer);
  std::string origin_of_place(const Expr* place);
  std::string origin_of_variable(const clang::VarDecl* variable);
  std::string unknown_origin();
  // A late region is set while its pointer is evaluated: by a branch of a choice, or by the function that returns it.
  std::string late_region_for(const Expr* pointer);
  bool is_late(const std::string& origin) const;
  void follow_choice(const clang::ConditionalOperator* choice);
  // Makes the pointer's evaluation set `region`.
  void keep_origin(const Expr* pointer, const std::string& region);
  bool is_null(const Expr* pointer) const;
  // The variable that holds its region, or nothing if it has none that can be trusted.
  std::string region_beside(const clang::VarDecl* variable);
  std::string region_beside(const Expr* place);

  // builtins.cpp
  void check_builtin(const clang::CallExpr* call, const std::string& name);
  void check_vector_transfer(const clang::CallExpr* call, llvm::StringRef name);
  void check_atomic(const clang::CallExpr* call, llvm::StringRef name);
  void check_copy(const clang::CallExpr* call, const std::string& name);
  void check_image_write(const clang::CallExpr* call, const std::string& name);
  void check_pointee(const clang::CallExpr* call, unsigned argument, std::uint32_t use);
  std::string temporary(const std::string& type, const std::string& value = "");

  ParsedUnit& unit_;
  const clang::FunctionDecl& function_;
  TwinDraft& draft_;
  std::string declarations_;
  std::size_t temporaries_ = 0;
  std::map<const clang::VarDecl*, std::string> regions_;
  std::map<const Expr*, std::string> origins_;  // of choices and calls
  std::set<std::string> late_regions_;
  std::set<const clang::Decl*> escaping_;  // variables whose address is taken
  std::set<const clang::Stmt*> visited_;   // an initialiser can stand for several elements
  bool evaluated_ = true;
  bool has_jumped_ = false;
};

}  // namespace clsan::rewrite
