// The accesses that built-in functions make.
#include <fmt/format.h>

#include "rewrite/function_rewriter.h"

namespace clsan::rewrite {
namespace {

using namespace clang;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

// Before it became generic: the driver's function may take another address space than Clang's.
const Expr* as_written(const Expr* pointer) {
  const auto* cast = dyn_cast<ImplicitCastExpr>(pointer);
  return cast && cast->getCastKind() == CK_AddressSpaceConversion ? cast->getSubExpr() : pointer;
}

// For the scalars and vectors of the image functions.
std::string name_of(QualType type) {
  if (const auto* vector = type->getAs<VectorType>())
    return name_of(vector->getElementType()) + std::to_string(vector->getNumElements());
  return type->isUnsignedIntegerType() ? "uint" : type.getCanonicalType().getUnqualifiedType().getAsString();
}

// The coordinates, then their limits.
const char* pixel_and_size(llvm::StringRef type) {
  if (type.contains("image1d_array")) return "{0}.x, {0}.y, 0, get_image_width({1}), get_image_array_size({1}), 1";
  if (type.contains("image1d")) return "{0}, 0, 0, get_image_width({1}), 1, 1";
  if (type.contains("image2d_array"))
    return "{0}.x, {0}.y, {0}.z, get_image_width({1}), get_image_height({1}), get_image_array_size({1})";
  if (type.contains("image2d")) return "{0}.x, {0}.y, 0, get_image_width({1}), get_image_height({1}), 1";
  return "{0}.x, {0}.y, {0}.z, get_image_width({1}), get_image_height({1}), get_image_depth({1})";
}

}  // namespace

void FunctionRewriter::check_builtin(const CallExpr* call, const std::string& name) {
  if (name.starts_with("write_image")) return check_image_write(call, name);
  const auto leaves_private_memory = [&](const Expr* argument) {
    return argument->getType()->isPointerType() && has_region(as_written(argument)->getType());
  };
  if (llvm::none_of(call->arguments(), leaves_private_memory)) return;
  if (name.starts_with("vload") || name.starts_with("vstore")) return check_vector_transfer(call, name);
  if (name.starts_with("atom")) return check_atomic(call, name);
  if (is_one_of(name, {"async_work_group_copy", "async_work_group_strided_copy"})) return check_copy(call, name);
  if (is_one_of(name, {"fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"}))
    return check_pointee(call, call->getNumArgs() - 1, kStores);
  if (is_one_of(name, {"get_fence", "prefetch", "printf", "to_global", "to_local", "to_private", "wait_group_events"}))
    return;
  throw Refusal(fmt::format("it passes a pointer to {}, whose accesses clsan does not know", name));
}

void FunctionRewriter::check_pointee(const CallExpr* call, unsigned argument, std::uint32_t use) {
  const Expr* pointer = call->getArg(argument);
  const QualType type = pointer->getType()->getPointeeType();
  check_pointer(as_written(pointer), {0, size_of(type), use}, call);
}

void FunctionRewriter::check_atomic(const CallExpr* call, llvm::StringRef name) {
  draft_.twin.may_poll = true;
  constexpr std::uint32_t kUpdates = kLoads | kNeedsAll | kStores;
  std::uint32_t use = kUpdates;
  if (name.contains("_load")) use = kLoads | kNeedsAll;
  if (name.contains("_store") || name.contains("_init") || name.contains("_flag_clear")) use = kStores;
  // Programs use it as an atomic store, and drop the old value.
  if (name.endswith("_xchg") || name.startswith("atomic_exchange")) use = kLoads | kStores;
  check_pointee(call, 0, use);
  if (name.contains("compare_exchange")) check_pointee(call, 1, kUpdates);
}

// vload4(offset, pointer) becomes vload4(0, checked(pointer + 4 * offset)).
void FunctionRewriter::check_vector_transfer(const CallExpr* call, llvm::StringRef name) {
  const Expr* offset = call->getArg(call->getNumArgs() - 2);
  const Expr* pointer = call->getArg(call->getNumArgs() - 1);
  const std::size_t element = size_of(pointer->getType()->getPointeeType());
  pointer = as_written(pointer);
  const std::string space = space_of(pointer->getType()->getPointeeType());
  if (space.empty()) return;

  std::size_t count = 1;
  name.drop_until(isDigit).take_while(isDigit).getAsInteger(10, count);
  const std::size_t stride = element * (count == 3 && name.contains("a_half") ? 4 : count);
  const Part part{0, element * count, name.startswith("vload") ? load_of(call->getType()) : kStores};
  unit_.edits.wrap(
      {unit_.span_of(offset).begin, unit_.span_of(pointer).end},
      fmt::format("0, ({0})__clsan_check_{1}(__clsan_advance_{1}({2}, ", unit_.type_of_pointer(pointer), space, stride),
      fmt::format("), {})", check_arguments(space, part, call, pointer)));
}

// The arguments go into temporaries, because the check and the call both need them.
void FunctionRewriter::check_copy(const CallExpr* call, const std::string& name) {
  draft_.has_copies = true;
  const Expr* target = call->getArg(0);
  const Expr* source = call->getArg(1);
  const bool stores = space_of(target->getType()->getPointeeType()) == "global";
  const bool strided = call->getNumArgs() == 5;
  const std::string in_global = temporary("const __global void*");
  const std::string in_local = temporary("const __local void*");
  const std::string count = temporary("size_t");
  const std::string stride = strided ? temporary("size_t") : "1";
  const std::string& to = stores ? in_global : in_local;
  const std::string& from = stores ? in_local : in_global;
  const std::string checked_count = fmt::format(
      "__clsan_check_copy((size_t){}, (size_t){}, {}, {}, {}, {}, {}, {}, {}, __clsan)", in_global, in_local, count,
      size_of(target->getType()->getPointeeType()), stride, add_site(call), std::uint32_t{stores ? kStores : kLoads},
      origin_of(stores ? target : source), origin_of(stores ? source : target));

  Edits& edits = unit_.edits;
  edits.replace(unit_.span_of(call->getCallee()), to + " = ");
  edits.replace(unit_.comma_before(source), fmt::format("), {} = (", from));
  edits.replace(unit_.comma_before(call->getArg(2)), fmt::format("), {} = (", count));
  if (strided) edits.replace(unit_.comma_before(call->getArg(3)), fmt::format("), {} = (", stride));
  edits.replace(unit_.comma_before(call->getArg(call->getNumArgs() - 1)),
                fmt::format("), {}(({}){}, ({}){}, {}, {}", name, unit_.type_of_pointer(target), to,
                            unit_.type_of_pointer(source), from, checked_count, strided ? stride + ", " : ""));
  edits.wrap(unit_.span_of(call), "(", ")");
}

void FunctionRewriter::check_image_write(const CallExpr* call, const std::string& name) {
  const auto* image = dyn_cast<DeclRefExpr>(call->getArg(0)->IgnoreParenImpCasts());
  if (!image || call->getNumArgs() != 3) throw Refusal("it writes to a mipmap");
  const std::string image_name = image->getDecl()->getNameAsString();
  const std::string pixel = temporary(name_of(call->getArg(1)->getType()));
  const std::string colour = temporary(name_of(call->getArg(2)->getType()));
  const std::string place =
      fmt::format(fmt::runtime(pixel_and_size(image->getType().getCanonicalType().getAsString())), pixel, image_name);

  Edits& edits = unit_.edits;
  edits.replace({unit_.span_of(call).begin, unit_.comma_before(call->getArg(1)).end}, fmt::format("({} = (", pixel));
  edits.replace(unit_.comma_before(call->getArg(2)), fmt::format("), {} = (", colour));
  edits.wrap(unit_.span_of(call), "",
             fmt::format(", __clsan_check_pixel({}, {}, {}, __clsan) ? {}({}, {}, {}) : (void)0)", place,
                         add_site(call), origin_of(image), name, image_name, pixel, colour));
}

std::string FunctionRewriter::temporary(const std::string& type, const std::string& value) {
  std::string name = fmt::format("__clsan_{}", temporaries_++);
  declarations_ += fmt::format(" {} {}{}{};", type, name, value.empty() ? "" : " = ", value);
  return name;
}

}  // namespace clsan::rewrite
