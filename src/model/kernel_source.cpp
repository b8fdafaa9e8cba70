#include "model/kernel_source.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

// The scan does not preprocess or parse. It recognises a few shapes of tokens and calls everything else unclear.
namespace clsan::model {
namespace {

using Token = std::string_view;
using Tokens = std::vector<Token>;

constexpr std::size_t kNone = std::string_view::npos;
constexpr Token kDirective = "#";  // stands for a whole preprocessor line

// Lists of words, with a space on either side of each.
constexpr std::string_view kLongOperators = " <<= >>= ++ -- -> += -= *= /= %= &= |= ^= == != <= >= && || << >> ## ";
constexpr std::string_view kOtherSpellings = " <% %> <: %: ?? ";  // digraphs and trigraphs
constexpr std::string_view kStatementKeywords = " if for while switch ";
constexpr std::string_view kOperandKeywords = " return else do case sizeof ";
constexpr std::string_view kPointerQualifiers = " const volatile restrict __restrict __restrict__ ";
constexpr std::string_view kBeforeStore = " ; { } ( ) = : # else do ";
constexpr std::string_view kAfterLoad = " ; , ) ] } ? : + - * / % & | ^ < > << >> <= >= == != && || ";
constexpr std::string_view kBuiltinFunctions =
    " abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh atanpi bitselect cbrt"
    " ceil clamp clz copysign cos cosh cospi cross ctz degrees distance dot erf erfc exp exp10 exp2 expm1 fabs fdim"
    " floor fma fmax fmin fmod fract frexp hadd hypot ilogb isequal isfinite isinf isnan isnormal ldexp length lgamma"
    " log log10 log1p log2 logb mad mad24 mad_hi mad_sat max min mix modf mul24 mul_hi nextafter normalize popcount"
    " pow pown powr printf radians remainder rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign signbit"
    " sin sincos sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma trunc upsample ";
constexpr std::string_view kBuiltinPrefixes[] = {"as_",        "atom_",       "atomic_",    "convert_", "fast_",
                                                 "half_",      "native_",     "read_image", "vload",    "vstore",
                                                 "sub_group_", "work_group_", "write_image"};

bool is_among(Token token, std::string_view words) {
  if (token.empty()) return false;
  for (std::size_t at = words.find(token); at != kNone; at = words.find(token, at + 1))
    if (words[at - 1] == ' ' && words[at + token.size()] == ' ') return true;
  return false;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0; }
bool is_identifier(Token token) { return !token.empty() && is_letter(token[0]); }
bool opens(Token token) { return token == "(" || token == "[" || token == "{"; }
bool closes(Token token) { return token == ")" || token == "]" || token == "}"; }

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

// A source as tokens, with its brackets paired and its macros set aside.
class Source {
 public:
  explicit Source(std::string_view text) {
    split(text);
    pair_brackets();
  }

  // Empty beyond either end.
  Token operator[](std::size_t at) const { return at < tokens_.size() ? tokens_[at] : Token(); }
  std::size_t size() const { return tokens_.size(); }
  std::size_t partner(std::size_t bracket) const { return partners_[bracket]; }
  std::size_t after(std::size_t at) const { return (opens(tokens_[at]) ? partners_[at] : at) + 1; }

  // Whether a macro that the tokens in [first, end) use, directly or not, has `wanted` in its body.
  bool expands_to(std::size_t first, std::size_t end, Token wanted) const {
    Tokens pending(&tokens_[first], &tokens_[end]);
    std::unordered_set<Token> visited;
    while (!pending.empty()) {
      const auto macro = macro_bodies.find(pending.back());
      pending.pop_back();
      if (macro == macro_bodies.end() || !visited.insert(macro->first).second) continue;
      if (std::ranges::count(macro->second, wanted) != 0) return true;
      pending.insert(pending.end(), macro->second.begin(), macro->second.end());
    }
    return false;
  }

  std::unordered_map<Token, Tokens> macro_bodies;  // of all definitions, less their parameters
  std::unordered_set<Token> named_in_macros;
  bool includes_files = false;
  bool is_plain = true;  // the brackets are as they seem

 private:
  void split(std::string_view text) {
    Tokens line;
    for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
      size = token_size(text);
      const Token token = text.substr(0, size);
      if (token == "\n") add_line(line);
      const bool is_space = !is_letter(token[0]) && token[0] <= ' ';
      if (is_space || token.starts_with("//") || token.starts_with("/*")) continue;
      if (is_among(token, kOtherSpellings)) is_plain = false;
      line.push_back(token);
    }
    add_line(line);
  }

  void add_line(Tokens& line) {
    if (!line.empty() && line[0] == kDirective) {
      if (line.size() > 2 && line[1] == "define") add_macro(line[2], std::span(line).subspan(3));
      if (line.size() > 1 && line[1] == "include") includes_files = true;
      line.resize(1);
    }
    for (const Token token : line) add_unless_attribute(token);
    line.clear();
  }

  void add_unless_attribute(Token token) {
    if (token == "__attribute__" && attribute_depth_ < 0) attribute_depth_ = 0;
    if (attribute_depth_ < 0) return tokens_.push_back(token);
    if (token == "(") ++attribute_depth_;
    if (token == ")" && --attribute_depth_ == 0) attribute_depth_ = -1;
  }

  void add_macro(Token name, std::span<const Token> rest) {
    std::unordered_set<Token> parameters;
    if (!rest.empty() && rest[0] == "(" && rest[0].data() == name.data() + name.size()) {
      const auto end = std::ranges::find(rest, ")");
      parameters.insert(rest.begin(), end);
      rest = {end == rest.end() ? end : end + 1, rest.end()};
    }
    Tokens& body = macro_bodies[name];
    int depth = 0;
    for (const Token token : rest) {
      depth += opens(token) ? 1 : closes(token) ? -1 : 0;
      if (depth < 0) is_plain = false;
      if (is_identifier(token) && parameters.contains(token)) continue;
      body.push_back(token);
      named_in_macros.insert(token);
    }
    if (depth != 0) is_plain = false;
  }

  void pair_brackets() {
    partners_.resize(tokens_.size());
    std::vector<std::size_t> open;
    for (std::size_t at = 0; at < tokens_.size() && is_plain; ++at) {
      if (opens(tokens_[at])) open.push_back(at);
      if (!closes(tokens_[at])) continue;
      is_plain = !open.empty() && is_among(std::string(tokens_[open.back()]).append(tokens_[at]), " () [] {} ");
      if (!is_plain) return;
      partners_[at] = open.back();
      partners_[open.back()] = at;
      open.pop_back();
    }
    is_plain = is_plain && open.empty();
  }

  Tokens tokens_;
  std::vector<std::size_t> partners_;
  int attribute_depth_ = -1;  // outside any
};

// What the rest of the source says about names that a kernel may use.
struct Declarations {
  explicit Declarations(const Source& source) {
    find_functions(source);
    find_arrays(source);
  }

  void find_functions(const Source& source) {
    for (std::size_t at = 0; at < source.size(); at = source.after(at)) {
      if (source[at] != "(" || !is_identifier(source[at - 1])) continue;
      // Both branches of an #if may hold a head for one body.
      if (const Token next = source[source.after(at)]; next == "{" || next == kDirective)
        definitions[source[at - 1]].push_back(at);
      for (std::size_t inner = at; inner < source.partner(at); ++inner)
        if (source[inner] == "&") taking_references.insert(source[at - 1]);
    }
  }

  void find_arrays(const Source& source) {
    std::size_t struct_end = 0;
    bool in_typedef = false;
    for (std::size_t at = 0; at < source.size(); ++at) {
      const auto names_struct = [&](std::size_t before) { return is_among(source[at - before], " struct union "); };
      if (source[at] == "{" && (names_struct(1) || names_struct(2)))
        struct_end = std::max(struct_end, source.partner(at));
      if (at >= struct_end && is_among(source[at], " typedef ; ")) in_typedef = source[at] == "typedef";
      if (source[at] == "[" && in_typedef && at >= struct_end) has_array_types = true;
      if (at >= struct_end || !is_identifier(source[at]) || source[at + 1] != "[") continue;
      int rank = 0;
      for (std::size_t next = at + 1; source[next] == "["; next = source.after(next)) ++rank;
      member_ranks[source[at]] = std::max(member_ranks[source[at]], rank);
    }
  }

  std::unordered_map<Token, std::vector<std::size_t>> definitions;  // where their parameter lists open
  std::unordered_set<Token> taking_references;                      // in C++ for OpenCL
  // An array with too few subscripts is a pointer into the buffer, not a value.
  std::unordered_map<Token, int> member_ranks;
  bool has_array_types = false;
};

// The name in "... * name", or nothing.
Token pointer_name(const Source& source, std::size_t first, std::size_t end) {
  std::size_t star = end - 2;
  while (star > first && is_among(source[star], kPointerQualifiers)) --star;
  const Token name = source[end - 1];
  return source[star] == "*" && is_identifier(name) && !is_among(name, kPointerQualifiers) ? name : Token();
}

// For each parameter, its name if it is plainly a pointer. Nothing if even their number is in doubt.
std::optional<Tokens> pointer_names(const Source& source, std::size_t open) {
  const std::size_t close = source.partner(open);
  if (source.expands_to(open, close, ",")) return std::nullopt;
  Tokens names;
  std::size_t first = open + 1;
  for (std::size_t at = first; at <= close; at = source.after(at)) {
    if (source[at] == kDirective || (source[at] == "(" && source[at + 1] != "*")) return std::nullopt;
    if (source[at] != "," && at != close) continue;
    if (at - first < 2) return std::nullopt;
    names.push_back(pointer_name(source, first, at));
    first = at + 1;
  }
  return names;
}

class BodyScan {
 public:
  BodyScan(const Source& source, const Declarations& declared) : source_(source), declared_(declared) {}

  // Folds each use in the body that opens at `open` into the entry for its name.
  void run(std::size_t open, std::unordered_map<Token, PointerUse>& uses) {
    for (std::size_t at = open; at < source_.partner(open); ++at) {
      const Token token = source_[at];
      if (opens(token)) groups_.push_back({at, is_macro_call(at) || (!groups_.empty() && groups_.back().in_macro)});
      if (closes(token)) groups_.pop_back();
      if (token == ",") ++groups_.back().commas;
      const auto known = uses.find(token);
      if (known == uses.end() || is_among(source_[at - 1], " . -> ")) continue;
      const PointerUse use = classify(at);
      known->second = known->second == PointerUse::unused || known->second == use ? use : PointerUse::unclear;
    }
  }

 private:
  struct Group {
    std::size_t open;
    bool in_macro;
    int commas = 0;
  };

  // The tokens [first, end) that name memory through the pointer.
  struct Place {
    std::size_t first;
    std::size_t end;
    bool through_loaded_pointer = false;
  };

  bool is_name(std::size_t at) const { return is_identifier(source_[at]) && !is_among(source_[at], kOperandKeywords); }

  // Build options and included files define macros too, so any name that is not known to be a function may be one.
  bool may_be_macro(Token name) const {
    if (source_.macro_bodies.contains(name) || declared_.taking_references.contains(name)) return true;
    const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
    return !is_among(name, kStatementKeywords) && !declared_.definitions.contains(name) &&
           !is_among(name, kBuiltinFunctions) && std::ranges::none_of(kBuiltinPrefixes, is_prefix);
  }

  bool is_macro_call(std::size_t open) const {
    if (source_[open] != "(") return false;
    if (source_[open - 1] == ")") open = source_.partner(open - 1);  // one macro may yield the name of another
    return is_name(open - 1) && may_be_macro(source_[open - 1]);
  }

  // vloadN(offset, p + n) and vstoreN(data, offset, p + n)
  std::optional<PointerUse> as_vector_argument(std::size_t at) const {
    const bool is_whole = source_[at - 1] == "," && is_among(source_[at + 1], " ) + - ");
    const bool is_element = source_[at - 2] == "," && source_[at - 1] == "&" && source_[at + 1] == "[" &&
                            source_[source_.after(at + 1)] == ")";
    const Group& call = groups_.back();
    if (!is_whole && !is_element) return std::nullopt;
    if (source_[call.open - 1].starts_with("vload") && call.commas == 1) return PointerUse::only_loads;
    if (source_[call.open - 1].starts_with("vstore") && call.commas == 2) return PointerUse::only_stores;
    return std::nullopt;
  }

  std::optional<Place> first_step(std::size_t at) const {
    if (source_[at + 1] == "[") return Place{at, source_.after(at + 1)};
    if (source_[at + 1] == "->") return Place{at, at + 1};
    if (source_[at - 1] == "*") return Place{at - 1, at + 1};
    return std::nullopt;
  }

  // Takes in the members, subscripts and parentheses round the place. False if it may be an array.
  bool widen(Place& place, std::size_t pointer) const {
    int missing_subscripts = 0;
    while (true) {
      const Token next = source_[place.end];
      if (next == "[") {
        if (missing_subscripts == 0) place.through_loaded_pointer = true;
        missing_subscripts = std::max(missing_subscripts - 1, 0);
        place.end = source_.after(place.end);
      } else if ((next == "." || next == "->") && is_identifier(source_[place.end + 1])) {
        const Token member = source_[place.end + 1];
        if (source_.includes_files || source_.macro_bodies.contains(member)) return false;
        if (next == "->" && place.end != pointer + 1) place.through_loaded_pointer = true;
        const auto rank = declared_.member_ranks.find(member);
        missing_subscripts = rank == declared_.member_ranks.end() ? 0 : rank->second;
        place.end += 2;
      } else if (next == ")" && source_[place.first - 1] == "(" && !is_name(place.first - 2)) {
        --place.first;
        ++place.end;
      } else {
        return missing_subscripts == 0;
      }
    }
  }

  bool is_loaded(const Place& place) const {
    const Token before = source_[place.first - 1];
    if (!is_among(source_[place.end], kAfterLoad) || is_name(place.first - 1) || is_among(before, " ++ -- # "))
      return false;
    const std::size_t further = place.first - 2;
    if (before == "&") return is_name(further) || is_digit(source_[further][0]) || source_[further] == "]";
    const bool binds_reference = before == "=" && source_[further - 1] == "&";
    return !binds_reference;
  }

  PointerUse classify(std::size_t at) const {
    if (groups_.back().in_macro) return PointerUse::unclear;
    if (const std::optional<PointerUse> use = as_vector_argument(at)) return *use;
    std::optional<Place> place = first_step(at);
    if (!place || !widen(*place, at)) return PointerUse::unclear;
    if (source_[place->end] == "=" && is_among(source_[place->first - 1], kBeforeStore) &&
        !place->through_loaded_pointer)
      return PointerUse::only_stores;
    return is_loaded(*place) ? PointerUse::only_loads : PointerUse::unclear;
  }

  const Source& source_;
  const Declarations& declared_;
  std::vector<Group> groups_;
};

// Whether the body may use a parameter without spelling its name.
bool may_hide_uses(const Source& source, std::size_t open) {
  const std::size_t close = source.partner(open);
  if (source.expands_to(open, close, "##")) return true;
  for (std::size_t at = open; at < close && source.includes_files; ++at) {
    const Token token = source[at];
    const bool looks_like_macro = is_identifier(token) && !token.starts_with("CLK_") &&
                                  std::ranges::none_of(token, [](char c) { return c >= 'a' && c <= 'z'; });
    if (token == kDirective || (looks_like_macro && !source.macro_bodies.contains(token))) return true;
  }
  return false;
}

}  // namespace

std::vector<PointerUse> scan_pointer_uses(std::string_view source, std::string_view kernel_name) {
  const std::string joined = without_line_continuations(source);
  const Source code(joined);
  const auto is_in_macros = [&](Token name) {
    return code.macro_bodies.contains(name) || code.named_in_macros.contains(name);
  };
  if (!code.is_plain || is_in_macros(kernel_name)) return {};

  const Declarations declared(code);
  const auto heads = declared.definitions.find(kernel_name);
  if (heads == declared.definitions.end() || heads->second.size() != 1) return {};
  const std::size_t body = code.after(heads->second[0]);
  const std::optional<Tokens> names = pointer_names(code, heads->second[0]);
  if (code[body] != "{" || !names) return {};

  std::unordered_map<Token, PointerUse> uses;
  if (!declared.has_array_types && !may_hide_uses(code, body))
    for (const Token name : *names)
      if (!name.empty() && !is_in_macros(name)) uses[name] = PointerUse::unused;
  BodyScan(code, declared).run(body, uses);

  std::vector<PointerUse> result;
  for (const Token name : *names) result.push_back(uses.contains(name) ? uses[name] : PointerUse::unclear);
  return result;
}

}  // namespace clsan::model
