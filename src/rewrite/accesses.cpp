// Finds the loads and stores in a function.
#include <clang/AST/Attr.h>
#include <fmt/format.h>

#include "rewrite/function_rewriter.h"

namespace clsan::rewrite {
namespace {

using namespace clang;

// An array in a packed struct may be misaligned, and a pointer to its element would no longer say so.
bool may_be_misaligned(const Expr* place) {
  for (;;) {
    place = place->IgnoreParenImpCasts();
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(place)) {
      place = element->getBase()->IgnoreParenImpCasts();
      if (!place->getType()->isArrayType()) return false;
    } else if (const auto* member = dyn_cast<MemberExpr>(place)) {
      const auto* field = cast<FieldDecl>(member->getMemberDecl());
      const RecordDecl* record = field->getParent();
      if (field->hasAttr<PackedAttr>() || record->hasAttr<PackedAttr>() || record->hasAttr<MaxFieldAlignmentAttr>())
        return true;
      if (member->isArrow()) return false;
      place = member->getBase();
    } else {
      return false;
    }
  }
}

std::uint32_t weakened(std::uint32_t use) { return use & kNeedsAll ? (use & ~kNeedsAll) | kNeedsSome : use; }

}  // namespace

std::string space_of(QualType type) {
  switch (type.getAddressSpace()) {
    case LangAS::opencl_global: return "global";
    case LangAS::opencl_local: return "local";
    case LangAS::opencl_constant: return "constant";
    case LangAS::opencl_generic: return "generic";
    default: return "";
  }
}

bool is_shared(const VarDecl& variable) {
  const QualType type = variable.getType();
  return space_of(type) == "global" && !type->isSamplerT() &&
         !variable.getASTContext().getBaseElementType(type).isConstQualified();
}

FunctionRewriter::FunctionRewriter(ParsedUnit& unit, const FunctionDecl& function, TwinDraft& draft)
    : unit_(unit), function_(function), draft_(draft) {}

std::string FunctionRewriter::rewrite() {
  find_escaping_variables(function_.getBody());
  visit(function_.getBody());
  return declarations_;
}

std::size_t FunctionRewriter::size_of(QualType type) const {
  return unit_.context().getTypeSizeInChars(type).getQuantity();
}

std::uint32_t FunctionRewriter::load_of(QualType type) {
  return kLoads | (type->isVectorType() || type->isRecordType() ? kNeedsSome : kNeedsAll);
}

void FunctionRewriter::visit(const Stmt* statement) {
  if (!statement || !visited_.insert(statement).second) return;
  if (isa<BlockExpr>(statement)) throw Refusal("it uses blocks");
  if (isa<AsmStmt>(statement)) throw Refusal("it uses inline assembly");
  if (isa<AtomicExpr>(statement)) throw Refusal("it uses a compiler's own atomic operations");
  has_jumped_ |= isa<GotoStmt>(statement);
  if (const auto* declaration = dyn_cast<DeclStmt>(statement)) return visit_declaration(declaration);
  if (const auto* call = dyn_cast<CallExpr>(statement)) return visit_call(call);
  if (isa<UnaryExprOrTypeTraitExpr>(statement)) {
    const bool was_evaluated = std::exchange(evaluated_, false);
    visit_children(statement);
    evaluated_ = was_evaluated;
    return;
  }
  if (const auto* binary = dyn_cast<BinaryOperator>(statement); binary && binary->isAssignmentOp())
    return visit_assignment(binary);
  if (const auto* unary = dyn_cast<UnaryOperator>(statement)) {
    if (unary->getOpcode() == UO_AddrOf) return visit_place(unary->getSubExpr(), 0);
    if (unary->isIncrementDecrementOp()) return visit_place(unary->getSubExpr(), load_of(unary->getType()) | kStores);
  }
  // Clang does not mark every load, so an lvalue that nothing above has claimed counts as one. So does `v.xx`, which is
  // no lvalue.
  const auto* value = dyn_cast<Expr>(statement);
  if (value && (value->isGLValue() || isa<ExtVectorElementExpr>(value)))
    return visit_place(value, value->getType()->isArrayType() ? 0 : load_of(value->getType()));
  visit_children(statement);
  if (const auto* choice = dyn_cast<ConditionalOperator>(statement); choice && has_region(choice->getType()))
    follow_choice(choice);
  if (const auto* exit = dyn_cast<ReturnStmt>(statement);
      exit && exit->getRetValue() && has_region(function_.getReturnType()))
    keep_origin(exit->getRetValue(), "*__clsan_result");
}

void FunctionRewriter::visit_children(const Stmt* statement) {
  for (const Stmt* child : statement->children()) visit(child);
}

void FunctionRewriter::visit_declaration(const DeclStmt* statement) {
  for (const Decl* declaration : statement->decls()) {
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (!variable) continue;
    const std::string space = space_of(variable->getType());
    if (space == "local") {
      if (function_.getName() != draft_.kernel) throw Refusal("it calls a kernel that has local variables");
      draft_.may_skip_local_variable |= has_jumped_;
      const std::size_t index = draft_.twin.parameters.size() + draft_.local_variables++;
      unit_.edits.wrap(unit_.span_of(statement), "",
                       fmt::format(" if (CLSAN_LOOKS_UP) __clsan.regions[{}] = {}, __clsan.region_count = {};", index,
                                   origin_of_variable(variable), index + 1));
    }
    const Expr* value = variable->getInit();
    if (!value || !space.empty()) continue;
    visit(value);
    const std::string region = region_beside(variable);
    if (region.empty() || is_null(value)) continue;
    const std::string origin = origin_of(value);
    if (!is_late(origin)) {
      unit_.edits.wrap(unit_.span_of(value), fmt::format("({} = {}, ", region, origin), ")");
      continue;
    }
    // A further declarator runs after this one, also in the head of a loop.
    unit_.edits.wrap(unit_.span_of(value), "", fmt::format(", *{0}_set = ({0} = {1}, {0}_set)", region, origin));
  }
}

void FunctionRewriter::visit_assignment(const BinaryOperator* assignment) {
  const Expr* target = assignment->getLHS();
  const Expr* value = assignment->getRHS();
  visit_place(target, assignment->isCompoundAssignmentOp() ? load_of(target->getType()) | kStores : kStores);
  const Expr* source = value->IgnoreParenImpCasts();
  const bool is_move = target->getType()->isRecordType() && !space_of(target->getType()).empty() && source->isGLValue();
  is_move ? visit_place(source, kLoads) : visit(value);

  // The region changes last, because the value may be loaded through the old pointer.
  const std::string region = assignment->isCompoundAssignmentOp() || !evaluated_ ? "" : region_beside(target);
  if (region.empty()) return;
  const std::string name = cast<DeclRefExpr>(target->IgnoreParens())->getDecl()->getNameAsString();
  unit_.edits.wrap(unit_.span_of(assignment), "(", fmt::format(", {} = {}, {})", region, origin_of(value), name));
}

void FunctionRewriter::visit_call(const CallExpr* call) {
  const FunctionDecl* callee = call->getDirectCallee();
  if (!callee) throw Refusal("it uses blocks");
  for (const Expr* argument : call->arguments()) visit(argument);
  if (!draft_.include(callee)) {
    if (evaluated_) check_builtin(call, callee->getNameAsString());
    return;
  }
  std::string added = call->getNumArgs() == 0 ? "__clsan" : ", __clsan";
  for (unsigned index = 0; index < callee->getNumParams(); ++index) {
    if (has_region(callee->getParamDecl(index)->getType())) added += ", " + origin_of(call->getArg(index));
  }
  if (has_region(callee->getReturnType())) added += ", &" + late_region_for(call);
  unit_.add_arguments(call, added);
}

// Goes inwards through members and components to the pointer that is followed, so that the check changes nothing of
// how the compiler reaches them.
void FunctionRewriter::visit_place(const Expr* place, std::uint32_t use) {
  if (!evaluated_) use = 0;
  draft_.twin.may_poll |= (use & kLoads) != 0 && place->getType().isVolatileQualified();
  Part part{0, use != 0 ? size_of(place->getType()) : 0, use};
  for (const Expr* const whole = place->IgnoreParens();;) {
    place = place->IgnoreParens();
    const Expr* base = nullptr;
    if (const auto* member = dyn_cast<MemberExpr>(place)) {
      part.offset += unit_.context().getFieldOffset(member->getMemberDecl()) / CHAR_BIT;
      base = member->getBase();
    } else if (const auto* components = dyn_cast<ExtVectorElementExpr>(place)) {
      llvm::SmallVector<std::uint32_t> indices;
      components->getEncodedElementAccess(indices);
      const auto [low, high] = std::ranges::minmax(indices);
      const std::size_t element =
          size_of(place->getType()->isVectorType() ? place->getType()->castAs<VectorType>()->getElementType()
                                                   : place->getType());
      part = {low * element, (high - low + 1) * element, place == whole ? use : weakened(use)};
      base = components->getBase();
    } else if (const auto* element = dyn_cast<ArraySubscriptExpr>(place)) {
      if (!element->getBase()->getType()->isVectorType()) return check_place(place, element->getBase(), part);
      visit(element->getIdx());
      base = element->getBase();
      part = {0, size_of(base->getType()), weakened(use)};
    } else if (const auto* unary = dyn_cast<UnaryOperator>(place); unary && unary->getOpcode() == UO_Deref) {
      return check_place(place, unary->getSubExpr(), part);
    } else {
      if (const auto* name = dyn_cast<DeclRefExpr>(place)) refuse_if_shared(dyn_cast<VarDecl>(name->getDecl()));
      return visit_children(place);
    }
    if (base->getType()->isPointerType() || !base->isGLValue()) {
      visit(base);
      if (base->getType()->isPointerType()) check_pointer(base, part, whole);
      return;
    }
    place = base;
  }
}

// The twin has a copy of its own of each variable at program scope.
void FunctionRewriter::refuse_if_shared(const VarDecl* variable) const {
  if (!variable || !draft_.has_shared_variables) return;
  const std::string space = space_of(variable->getType());
  const Type* element = variable->getType()->getBaseElementTypeUnsafe();
  const bool may_point_at_one = element->isPointerType() || element->isRecordType();
  if (is_shared(*variable) || ((space == "global" || space == "constant") && may_point_at_one))
    throw Refusal(fmt::format("it uses the variable '{}', which a twin would not share", variable->getNameAsString()));
}

void FunctionRewriter::check_place(const Expr* place, const Expr* pointer, Part part) {
  visit_children(place);
  const std::string space = space_of(place->getType());
  if (part.use == 0 || space.empty()) return;
  if (may_be_misaligned(place) && unit_.context().getTypeAlign(place->getType()) > CHAR_BIT)
    throw Refusal("it uses an array in a packed struct");
  unit_.edits.wrap(unit_.span_of(place), fmt::format("(*({})__clsan_check_{}(&(", unit_.type_of_address(place), space),
                   fmt::format("), {}))", check_arguments(space, part, place, pointer)));
}

void FunctionRewriter::check_pointer(const Expr* pointer, Part part, const Expr* site) {
  const std::string space = space_of(pointer->getType()->getPointeeType());
  if (part.use == 0 || space.empty()) return;
  unit_.edits.wrap(unit_.span_of(pointer), fmt::format("(({})__clsan_check_{}(", unit_.type_of_pointer(pointer), space),
                   fmt::format(", {}))", check_arguments(space, part, site, pointer)));
}

std::string FunctionRewriter::check_arguments(const std::string& space, Part part, const Expr* site,
                                              const Expr* pointer) {
  std::size_t& scratch = draft_.scratch_sizes[space];
  scratch = std::max(scratch, aligned_for_scratch(part.offset % kScratchAlignment + part.size));
  return fmt::format("{}, {}, {}, {}, {}, __clsan", part.offset, part.size, add_site(site), part.use,
                     origin_of(pointer));
}

std::size_t FunctionRewriter::add_site(const Expr* site) {
  draft_.twin.sites.push_back({function_.getNameAsString(), unit_.line_of(site)});
  return draft_.twin.sites.size() - 1;
}

}  // namespace clsan::rewrite
