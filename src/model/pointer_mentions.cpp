// From each name of a pointer outwards, through casts, sums and parentheses, to what is done with the result.
#include "model/pointer_mentions.h"

#include <algorithm>

namespace clsan::model {
namespace {

constexpr std::string_view kBeforeStore = " ; { } ( ) = : # else do ";
constexpr std::string_view kAssignments = " = += -= *= /= %= &= |= ^= <<= >>= ++ -- ";
constexpr std::string_view kAfterLoad = " ; , ) ] } ? : + - * / % & | ^ < > << >> <= >= == != && || ";
constexpr std::string_view kBeforeStatement = " ; { } ( ) , : # else do ";
constexpr std::string_view kInSum = " + - * / % . -> ++ -- ";
constexpr std::string_view kInCondition = " + - * / % . -> ++ -- & | ^ ~ ! < > << >> <= >= == != && || ? : ";
constexpr std::string_view kComparisons = " == != < > <= >= && || ";

// Each mention is followed only so far, which keeps the scan linear in the size of the source.
constexpr int kMaxSteps = 128;

class BodyScan {
 public:
  BodyScan(const Source& source, const Declarations& declared, const Function& function,
           const std::vector<Pointer>& locals)
      : source_(source), declared_(declared), body_(function.body) {
    for (const Pointer& parameter : function.parameters) pointers_.insert(parameter.name);
    for (const Pointer& local : locals) {
      pointers_.insert(local.name);
      declarators_.insert(local.at);
    }
  }

  std::vector<Mention> run() {
    std::vector<Mention> mentions;
    TokenSet arrays;  // that hide a pointer of the same name
    for (std::size_t at = body_; at < source_.partner(body_); ++at) {
      const Token token = source_[at];
      if (opens(token)) groups_.push_back({at, is_macro_call(at) || (!groups_.empty() && groups_.back().in_macro)});
      if (closes(token)) groups_.pop_back();
      if (token == ",") ++groups_.back().commas;
      if (!pointers_.contains(token) || declarators_.contains(at) || is_among(source_[at - 1], " . -> ")) continue;
      Mention& mention = mentions.emplace_back(follow(at));
      mention.pointer = token;
      if (source_[at + 1] == "[" && is_name(source_[at - 1])) arrays.insert(token);
      mention.plainly_stores &= source_.conditions_at(at) == source_.conditions_at(body_) && !arrays.contains(token);
    }
    return mentions;
  }

 private:
  struct Group {
    std::size_t open;
    bool in_macro;
    std::size_t commas = 0;
  };

  // The tokens [first, end) of an expression.
  struct Span {
    std::size_t first;
    std::size_t end;
    std::size_t group;  // the innermost one around it
    int steps = 0;
  };

  // An expression that names memory through the pointer.
  struct Place : Span {
    bool through_loaded_pointer = false;
  };

  static Mention ends_in(PointerUse use) { return {.use = use, .plainly_stores = use == PointerUse::only_stores}; }

  Token before(const Span& span) const { return source_[span.first - 1]; }
  Token next(const Span& span) const { return source_[span.end]; }
  bool ends_operand(std::size_t at) const {
    return is_name(source_[at]) || is_number(source_[at]) || source_[at] == "]";
  }
  bool ends_pointer_cast(std::size_t at) const { return source_[at] == ")" && source_[at - 1] == "*"; }

  bool is_macro_call(std::size_t open) const {
    if (source_[open] != "(") return false;
    if (source_[open - 1] == ")") open = source_.partner(open - 1);  // one macro may yield the name of another
    return is_name(source_[open - 1]) && declared_.may_be_macro(source_[open - 1]);
  }

  bool take_parentheses(Span& span) const {
    if (before(span) != "(" || next(span) != ")" || is_name(source_[span.first - 2])) return false;
    --span.first;
    ++span.end;
    --span.group;
    return true;
  }

  // Takes in the operands and these operators on both sides.
  void take_operands(Span& span, std::string_view operators) const {
    const auto belongs = [&](Token token, std::string_view brackets) {
      return is_name(token) || is_number(token) || is_among(token, operators) || is_among(token, brackets);
    };
    while (belongs(before(span), " ) ] ") && ++span.steps < kMaxSteps)
      span.first = closes(before(span)) ? source_.partner(span.first - 1) : span.first - 1;
    while (belongs(next(span), " ( [ ") && ++span.steps < kMaxSteps) span.end = source_.after(span.end);
  }

  // One step outwards, if the larger expression is still a pointer into the same memory.
  bool grow(Span& span) const {
    if (ends_pointer_cast(span.first - 1)) {
      span.first = source_.partner(span.first - 1);
      return true;
    }
    if (before(span) == "+" || is_among(next(span), " + - ")) take_operands(span, kInSum);
    if (is_among(before(span), " ? : ") && is_among(next(span), " : ; , ) ")) take_operands(span, kInCondition);
    return take_parentheses(span);
  }

  // Takes in the members, subscripts and parentheses round the place. False if it may be an array.
  bool widen(Place& place) const {
    int missing_subscripts = 0;
    for (bool dereferenced = next(place) != "->" && next(place) != "["; true; dereferenced = true) {
      const Token token = next(place);
      if (token == "[") {
        if (dereferenced && missing_subscripts == 0) place.through_loaded_pointer = true;
        missing_subscripts = std::max(missing_subscripts - 1, 0);
        place.end = source_.after(place.end);
      } else if ((token == "." || token == "->") && is_identifier(source_[place.end + 1])) {
        const Token member = source_[place.end + 1];
        if (source_.includes_files() || source_.is_macro(member)) return false;
        if (dereferenced && token == "->") place.through_loaded_pointer = true;
        missing_subscripts = declared_.rank_of_member(member);
        place.end += 2;
      } else if (!take_parentheses(place)) {
        return missing_subscripts == 0;
      }
    }
  }

  bool has_address_taken(const Place& place) const {
    const std::size_t further = place.first - 2;
    return before(place) == "&" && !place.through_loaded_pointer &&
           (is_among(source_[further], " ( , = ? : ") || ends_pointer_cast(further));
  }

  bool is_loaded(const Place& place) const {
    if (!is_among(next(place), kAfterLoad) || is_name(before(place)) || is_among(before(place), " ++ -- # "))
      return false;
    const std::size_t further = place.first - 2;
    if (before(place) == "&") return ends_operand(further);
    const bool binds_reference = before(place) == "=" && source_[further - 1] == "&";
    return !binds_reference;
  }

  PointerUse use_of(const Place& place) const {
    if (next(place) == "=" && is_among(before(place), kBeforeStore) && !place.through_loaded_pointer)
      return PointerUse::only_stores;
    return is_loaded(place) ? PointerUse::only_loads : PointerUse::unclear;
  }

  Mention mention_of(const Place& place) const {
    const bool is_changed = (is_among(next(place), kAssignments) && is_among(before(place), kBeforeStore)) ||
                            is_among(before(place), " ++ -- ");
    return {.use = use_of(place), .plainly_stores = is_changed && !place.through_loaded_pointer};
  }

  // Nothing takes the value of an expression that starts here.
  bool starts_statement(std::size_t at, const Group& group) const {
    if (source_[at - 1] == ")" && !is_among(source_[source_.partner(at - 1) - 1], " if for while ")) return false;
    return is_among(source_[at - 1], kBeforeStatement) &&
           (source_[group.open] == "{" || source_[group.open - 1] == "for");
  }

  Mention as_argument(Token callee, std::size_t index) const {
    if (is_among(callee, " if while prefetch ")) return {};
    if (callee.starts_with("vload") && index == 1) return ends_in(PointerUse::only_loads);
    if (callee.starts_with("vstore") && index == 2) return ends_in(PointerUse::only_stores);
    if (callee.starts_with("async_work_group_") && callee.ends_with("copy") && index < 2)
      return ends_in(index == 0 ? PointerUse::only_stores : PointerUse::only_loads);
    if (index == 0 && (callee.starts_with("atomic_") || callee.starts_with("atom_")) && !declared_.function(callee))
      return {.use = PointerUse::unclear, .plainly_stores = !callee.starts_with("atomic_load")};
    return {.passed_to = callee, .argument = index};
  }

  // For a pointer that is not dereferenced.
  Mention destination_of(const Span& span) const {
    const Group& group = groups_[span.group];
    const std::size_t target = span.first - 2;
    if (before(span) == "=" && is_among(next(span), " ; , ) ") && pointers_.contains(source_[target]) &&
        (declarators_.contains(target) || starts_statement(target, group)))
      return {.assigned_to = source_[target]};
    const bool is_moved = starts_statement(span.first, group) && is_among(next(span), " = += -= ; ) , ") &&
                          (source_[group.open] != "{" || next(span) != ",");  // that may be an initialiser list
    const bool is_tested = is_among(before(span), kComparisons) || is_among(next(span), kComparisons) ||
                           before(span) == "!" || next(span) == "?";
    if (is_moved || (is_tested && before(span) != "&")) return {};
    if (is_among(before(span), " ( , ") && is_among(next(span), " , ) ") && source_[group.open] == "(" &&
        is_name(source_[group.open - 1]))
      return as_argument(source_[group.open - 1], group.commas);
    return ends_in(PointerUse::unclear);
  }

  Mention follow(std::size_t at) const {
    if (groups_.back().in_macro) return ends_in(PointerUse::unclear);
    Span span{at, at + 1, groups_.size() - 1};
    if (is_among(next(span), " ++ -- ")) ++span.end;
    if (is_among(before(span), " ++ -- ") && !is_among(next(span), " [ -> ")) --span.first;
    while (++span.steps < kMaxSteps) {
      const bool is_subscripted = is_among(next(span), " [ -> ");
      if (!is_subscripted && before(span) != "*") {
        if (grow(span)) continue;
        return span.steps < kMaxSteps ? destination_of(span) : ends_in(PointerUse::unclear);
      }
      Place place{span};
      if (!is_subscripted) --place.first;
      if (!widen(place)) break;
      if (!has_address_taken(place)) return mention_of(place);
      span = {place.first - 1, place.end, place.group, place.steps};
    }
    return ends_in(PointerUse::unclear);
  }

  const Source& source_;
  const Declarations& declared_;
  std::size_t body_;
  TokenSet pointers_;
  std::unordered_set<std::size_t> declarators_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Mention> find_mentions(const Source& source, const Declarations& declared, const Function& function,
                                   const std::vector<Pointer>& locals) {
  return BodyScan(source, declared, function, locals).run();
}

}  // namespace clsan::model
