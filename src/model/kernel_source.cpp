// The scan does not preprocess or parse. It recognises a few shapes of tokens and calls everything else unclear.
#include "model/kernel_source.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "model/pointer_mentions.h"

namespace clsan::model {
namespace {

// A pointer of one function. It does whatever the pointers that are derived from it do.
struct Variable {
  PointerUse use = PointerUse::unused;
  bool to_const = true;    // in every declaration of the name
  bool is_hidden = false;  // by another declaration of the name
  bool is_plainly_stored = false;
  std::vector<Variable*> derived_from;
};

// A use changes at most twice, so all calls together take time in proportion to the derivations.
void add_use(Variable& first, PointerUse use) {
  std::vector<std::pair<Variable*, PointerUse>> pending{{&first, use}};
  while (!pending.empty()) {
    auto [variable, added] = pending.back();
    pending.pop_back();
    if (added == PointerUse::unused) continue;
    if (variable->to_const) added = PointerUse::only_loads;
    if (variable->use == added || variable->use == PointerUse::unclear) continue;
    variable->use = variable->use == PointerUse::unused ? added : PointerUse::unclear;
    for (Variable* origin : variable->derived_from) pending.emplace_back(origin, variable->use);
  }
}

// A store counts for the pointer that the variable comes from, as long as that can be only one.
void trace_store(Variable& stored) {
  for (Variable* variable = &stored; !variable->is_hidden && !std::exchange(variable->is_plainly_stored, true);) {
    std::erase(variable->derived_from, variable);
    const std::vector<Variable*>& origins = variable->derived_from;
    if (origins.empty() || std::ranges::count(origins, origins[0]) != std::ssize(origins)) return;
    variable = origins[0];
  }
}

void derive(Variable& derived, Variable& origin) {
  derived.derived_from.push_back(&origin);
  add_use(origin, derived.use);
}

// Scans a kernel, and once each the functions that its pointers are passed to.
class Scan {
 public:
  explicit Scan(const Source& source) : source_(source), declared_(source) {}

  std::vector<ParameterUse> run(Token kernel_name) {
    Scope* const kernel = scope_of(kernel_name);
    if (!kernel) return {};
    // The driver says which of these are const.
    for (auto& [name, variable] : kernel->variables) variable.to_const = false;
    for (; !unread_.empty(); unread_.pop_front()) read(*unread_.front());
    for (Variable* variable : stored_) trace_store(*variable);
    std::vector<ParameterUse> uses;
    for (std::size_t index = 0; index < kernel->function.parameters.size(); ++index) {
      const Variable* variable = kernel->parameter(index);
      uses.push_back(variable
                         ? ParameterUse{variable->use, variable->is_plainly_stored && variable->derived_from.empty()}
                         : ParameterUse{});
    }
    return uses;
  }

 private:
  struct Scope {
    Function function;
    std::unordered_map<Token, Variable> variables;

    void declare(const Pointer& pointer) { variables[pointer.name].to_const &= pointer.to_const; }

    Variable* parameter(std::size_t index) {
      const bool is_pointer = index < function.parameters.size() && !function.parameters[index].name.empty();
      return is_pointer ? &variables[function.parameters[index].name] : nullptr;
    }
  };

  // Null for a function that is not plainly defined.
  Scope* scope_of(Token name) {
    const auto [entry, is_new] = scopes_.try_emplace(name);
    std::optional<Scope>& scope = entry->second;
    if (std::optional<Function> function = is_new ? declared_.function(name) : std::nullopt) {
      scope = Scope{std::move(*function)};
      for (const Pointer& parameter : scope->function.parameters) scope->declare(parameter);
      unread_.push_back(&*scope);
    }
    return scope ? &*scope : nullptr;
  }

  void read(Scope& scope) {
    const std::vector<Pointer> locals = declared_.local_pointers(scope.function);
    for (const Pointer& local : locals) {
      // It hides the parameter, and the scan does not tell scopes apart.
      if (!scope.variables.contains(local.name)) continue;
      scope.variables[local.name].is_hidden = true;
      add_use(scope.variables[local.name], PointerUse::unclear);
    }
    for (const Pointer& local : locals) scope.declare(local);
    const bool may_hide_uses = declared_.may_hide_uses(scope.function);
    for (auto& [name, variable] : scope.variables) {
      if (may_hide_uses || source_.is_in_macros(name)) add_use(variable, PointerUse::unclear);
    }
    for (const Mention& mention : find_mentions(source_, declared_, scope.function, locals)) note(mention, scope);
  }

  void note(const Mention& mention, Scope& scope) {
    Variable& variable = scope.variables[mention.pointer];
    if (mention.plainly_stores) stored_.push_back(&variable);
    if (!mention.assigned_to.empty()) return derive(scope.variables[mention.assigned_to], variable);
    if (mention.passed_to.empty()) return add_use(variable, mention.use);
    Scope* const callee = scope_of(mention.passed_to);
    if (Variable* parameter = callee ? callee->parameter(mention.argument) : nullptr)
      return derive(*parameter, variable);
    add_use(variable, PointerUse::unclear);
  }

  const Source& source_;
  const Declarations declared_;
  std::unordered_map<Token, std::optional<Scope>> scopes_;
  std::deque<Scope*> unread_;
  std::vector<Variable*> stored_;
};

}  // namespace

std::vector<ParameterUse> scan_pointer_uses(std::string_view source, std::string_view kernel_name) {
  const Source code(source);
  if (!code.is_plain() || code.is_in_macros(kernel_name)) return {};
  return Scan(code).run(kernel_name);
}

}  // namespace clsan::model
