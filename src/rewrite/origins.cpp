// Which argument or variable a pointer came from. Where the text does not show it, the twin looks its address up.
#include <fmt/format.h>

#include "rewrite/function_rewriter.h"

namespace clsan::rewrite {
namespace {

using namespace clang;

constexpr const char* kPrivate = "__clsan_private()";
constexpr const char* kNowhere = "__clsan_nowhere()";

}  // namespace

bool has_region(QualType type) {
  return type->isImageType() || (type->isPointerType() && !space_of(type->getPointeeType()).empty());
}

std::string FunctionRewriter::region_of_parameter(unsigned index) { return fmt::format("__clsan_region_{}", index); }

void FunctionRewriter::find_escaping_variables(const Stmt* statement) {
  if (!statement) return;
  if (const auto* unary = dyn_cast<UnaryOperator>(statement); unary && unary->getOpcode() == UO_AddrOf) {
    if (const auto* name = dyn_cast<DeclRefExpr>(unary->getSubExpr()->IgnoreParens()))
      escaping_.insert(name->getDecl());
  }
  for (const Stmt* child : statement->children()) find_escaping_variables(child);
}

std::string FunctionRewriter::region_beside(const VarDecl* variable) {
  if (!has_region(variable->getType()) || !space_of(variable->getType()).empty() || escaping_.contains(variable) ||
      isa_and_nonnull<InitListExpr>(variable->getInit())) {
    return "";
  }
  if (const auto* parameter = dyn_cast<ParmVarDecl>(variable))
    return region_of_parameter(parameter->getFunctionScopeIndex());
  std::string& name = regions_[variable];
  if (name.empty()) name = temporary("__clsan_region", kNowhere);
  return name;
}

std::string FunctionRewriter::region_beside(const Expr* place) {
  const auto* name = dyn_cast<DeclRefExpr>(place->IgnoreParens());
  const auto* variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable ? region_beside(variable) : "";
}

std::string FunctionRewriter::unknown_origin() {
  draft_.twin.looks_up = true;
  return "__clsan_unknown()";
}

std::string FunctionRewriter::origin_of(const Expr* pointer) {
  pointer = pointer->IgnoreParens();
  if (!has_region(pointer->getType())) return pointer->getType()->isPointerType() ? kPrivate : unknown_origin();
  if (pointer->isGLValue()) {
    const std::string region = region_beside(pointer);
    return region.empty() ? unknown_origin() : region;
  }
  if (const auto* cast = dyn_cast<CastExpr>(pointer)) {
    if (cast->getCastKind() == CK_NullToPointer) return kNowhere;
    if (cast->getCastKind() == CK_ArrayToPointerDecay) return origin_of_place(cast->getSubExpr());
    return origin_of(cast->getSubExpr());
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(pointer))
    return unary->getOpcode() == UO_AddrOf ? origin_of_place(unary->getSubExpr()) : origin_of(unary->getSubExpr());
  if (const auto* binary = dyn_cast<BinaryOperator>(pointer); binary && !binary->isCommaOp())
    return origin_of(binary->getRHS()->getType()->isPointerType() ? binary->getRHS() : binary->getLHS());
  const auto known = origins_.find(pointer);
  return known == origins_.end() ? unknown_origin() : known->second;
}

bool FunctionRewriter::is_late(const std::string& origin) const { return late_regions_.contains(origin); }

std::string FunctionRewriter::late_region_for(const Expr* pointer) {
  return origins_[pointer] = *late_regions_.insert(temporary("__clsan_region", kNowhere)).first;
}

void FunctionRewriter::follow_choice(const ConditionalOperator* choice) {
  // A condition with side effects could change a region after it has been read.
  if (!choice->getCond()->HasSideEffects(unit_.context())) {
    std::string first = origin_of(choice->getTrueExpr());
    std::string second = origin_of(choice->getFalseExpr());
    if (first == second || first == kNowhere || second == kNowhere) {
      origins_[choice] = first == kNowhere ? second : first;
      return;
    }
  }
  keep_origin(choice, late_region_for(choice));
}

void FunctionRewriter::keep_origin(const Expr* pointer, const std::string& region) {
  if (const auto* choice = dyn_cast<ConditionalOperator>(pointer->IgnoreParenImpCasts())) {
    keep_origin(choice->getTrueExpr(), region);
    return keep_origin(choice->getFalseExpr(), region);
  }
  // Behind a comma it would be no null pointer.
  if (is_null(pointer)) return;
  const std::string origin = origin_of(pointer);
  unit_.edits.wrap(unit_.span_of(pointer),
                   fmt::format("({} = {}, ", region, is_late(origin) ? unknown_origin() : origin), ")");
}

bool FunctionRewriter::is_null(const Expr* pointer) const {
  const auto* cast = dyn_cast<CastExpr>(pointer);
  return (cast && cast->getCastKind() == CK_NullToPointer) ||
         pointer->isNullPointerConstant(unit_.context(), Expr::NPC_NeverValueDependent);
}

std::string FunctionRewriter::origin_of_place(const Expr* place) {
  place = place->IgnoreParens();
  if (const auto* member = dyn_cast<MemberExpr>(place))
    return member->isArrow() ? origin_of(member->getBase()) : origin_of_place(member->getBase());
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(place)) return origin_of(element->getBase());
  if (const auto* unary = dyn_cast<UnaryOperator>(place)) return origin_of(unary->getSubExpr());
  const auto* name = dyn_cast<DeclRefExpr>(place);
  const auto* variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable && !variable->getType()->isIncompleteType() ? origin_of_variable(variable) : unknown_origin();
}

std::string FunctionRewriter::origin_of_variable(const VarDecl* variable) {
  const std::string space = space_of(variable->getType());
  if (space.empty()) return kPrivate;
  Twin& twin = draft_.twin;
  const auto [entry, is_new] = draft_.variable_slots.emplace(variable, twin.parameters.size() + twin.variables.size());
  if (is_new) twin.variables.push_back(fmt::format("{} variable '{}'", space, variable->getNameAsString()));
  return fmt::format("__clsan_variable((size_t)&{0}, sizeof {0}, {1}, __clsan_in_{2})", variable->getNameAsString(),
                     entry->second, space);
}

}  // namespace clsan::rewrite
