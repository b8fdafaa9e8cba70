#include "model/kernel_declarations.h"

#include <algorithm>

namespace clsan::model {
namespace {

constexpr std::string_view kStatementKeywords = " if for while switch ";
constexpr std::string_view kOperandKeywords = " return else do case sizeof ";
constexpr std::string_view kPointerQualifiers = " const volatile restrict __restrict __restrict__ ";
constexpr std::string_view kBuiltinFunctions =
    " abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh atanpi bitselect cbrt"
    " ceil clamp clz copysign cos cosh cospi cross ctz degrees distance dot erf erfc exp exp10 exp2 expm1 fabs fdim"
    " floor fma fmax fmin fmod fract frexp hadd hypot ilogb isequal isfinite isinf isnan isnormal ldexp length lgamma"
    " log log10 log1p log2 logb mad mad24 mad_hi mad_sat max min mix modf mul24 mul_hi nextafter normalize popcount"
    " pow pown powr prefetch printf radians remainder rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign "
    "signbit"
    " sin sincos sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma trunc upsample ";
constexpr std::string_view kBuiltinPrefixes[] = {
    "as_",        "atom_", "atomic_", "convert_",   "fast_",       "half_",       "native_",
    "read_image", "vload", "vstore",  "sub_group_", "work_group_", "write_image", "async_work_group_"};

}  // namespace

bool is_name(Token token) { return is_identifier(token) && !is_among(token, kOperandKeywords); }

Declarations::Declarations(const Source& source)
    : source_(source),
      macros_with_commas_(source.macros_yielding(",")),
      macros_that_paste_(source.macros_yielding("##")) {
  find_functions();
  find_arrays();
}

void Declarations::find_functions() {
  for (std::size_t at = 0; at < source_.size(); at = source_.after(at)) {
    if (source_[at] != "(" || !is_identifier(source_[at - 1])) continue;
    // Both branches of an #if may hold a head for one body.
    if (const Token next = source_[source_.after(at)]; next == "{" || next == kDirective)
      definitions_[source_[at - 1]].push_back(at);
    for (std::size_t inner = at; inner < source_.partner(at); ++inner)
      if (source_[inner] == "&") taking_references_.insert(source_[at - 1]);
  }
}

void Declarations::find_arrays() {
  std::size_t struct_end = 0;
  bool in_typedef = false;
  for (std::size_t at = 0; at < source_.size(); ++at) {
    const auto names_struct = [&](std::size_t before) { return is_among(source_[at - before], " struct union "); };
    if (source_[at] == "{" && (names_struct(1) || names_struct(2)))
      struct_end = std::max(struct_end, source_.partner(at));
    if (at >= struct_end && is_among(source_[at], " typedef ; ")) in_typedef = source_[at] == "typedef";
    if (source_[at] == "[" && in_typedef && at >= struct_end) has_array_types_ = true;
    if (at >= struct_end || !is_identifier(source_[at]) || source_[at + 1] != "[") continue;
    int rank = 0;
    for (std::size_t next = at + 1; source_[next] == "["; next = source_.after(next)) ++rank;
    member_ranks_[source_[at]] = std::max(member_ranks_[source_[at]], rank);
  }
}

Pointer Declarations::parameter(std::size_t first, std::size_t end) const {
  std::size_t star = end - 2;
  while (star > first && is_among(source_[star], kPointerQualifiers)) --star;
  const Token name = source_[end - 1];
  if (source_[star] != "*" || !is_identifier(name) || is_among(name, kPointerQualifiers)) return {};
  bool to_const = false;
  for (std::size_t at = first; at < star; ++at) to_const = source_[at] == "const" || (to_const && source_[at] != "*");
  return {name, end - 1, to_const};
}

std::optional<Function> Declarations::function(Token name) const {
  const auto heads = definitions_.find(name);
  if (heads == definitions_.end() || heads->second.size() != 1 || source_.is_macro(name)) return std::nullopt;
  const std::size_t open = heads->second[0];
  const std::size_t close = source_.partner(open);
  if (source_[close + 1] != "{") return std::nullopt;
  Function function{close + 1};
  std::size_t first = open + 1;
  for (std::size_t at = first; at <= close; at = source_.after(at)) {
    const Token token = source_[at];
    if (token == kDirective || (token == "(" && source_[at + 1] != "*") || macros_with_commas_.contains(token))
      return std::nullopt;
    if (token != "," && at != close) continue;
    if (at - first < 2) return std::nullopt;
    function.parameters.push_back(parameter(first, at));
    first = at + 1;
  }
  return function;
}

// As in "global const float *a = x, *b;".
void Declarations::add_pointers_of_statement(std::size_t first, std::vector<Pointer>& found) const {
  std::size_t at = first;
  bool to_const = false;
  for (; is_name(source_[at]); ++at) to_const |= source_[at] == "const";
  // A lone macro may as well be the head of a loop.
  if (at == first || (at == first + 1 && source_.is_macro(source_[first]))) return;
  while (source_[at] == "*") {
    ++at;
    while (is_among(source_[at], kPointerQualifiers)) ++at;
    if (!is_name(source_[at]) || !is_among(source_[at + 1], " = , ; ")) return;
    found.push_back({source_[at], at, to_const});
    while (!is_among(source_[at], " , ; { } ) # ")) at = source_.after(at);
    if (source_[at++] != ",") return;
  }
}

std::vector<Pointer> Declarations::local_pointers(const Function& function) const {
  std::vector<Pointer> found;
  for (std::size_t at = function.body; at < source_.partner(function.body); ++at) {
    if (is_among(source_[at], " ; { } # ") || (source_[at] == "(" && source_[at - 1] == "for"))
      add_pointers_of_statement(at + 1, found);
  }
  return found;
}

bool Declarations::may_hide_uses(const Function& function) const {
  if (has_array_types_) return true;
  for (std::size_t at = function.body; at < source_.partner(function.body); ++at) {
    const Token token = source_[at];
    if (macros_that_paste_.contains(token)) return true;
    if (!source_.includes_files()) continue;
    const bool looks_like_macro = is_identifier(token) && !token.starts_with("CLK_") &&
                                  std::ranges::none_of(token, [](char c) { return c >= 'a' && c <= 'z'; });
    if (token == kDirective || (looks_like_macro && !source_.is_macro(token))) return true;
  }
  return false;
}

bool Declarations::may_be_macro(Token name) const {
  if (source_.is_macro(name) || taking_references_.contains(name)) return true;
  const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return !is_among(name, kStatementKeywords) && !definitions_.contains(name) && !is_among(name, kBuiltinFunctions) &&
         std::ranges::none_of(kBuiltinPrefixes, is_prefix);
}

int Declarations::rank_of_member(Token name) const {
  const auto rank = member_ranks_.find(name);
  return rank == member_ranks_.end() ? 0 : rank->second;
}

}  // namespace clsan::model
