// Puts a twin together: which functions it has, their parameters, and what stands in front of them.
#include "rewrite/twin.h"

#include <clang/AST/Attr.h>
#include <clang/AST/TypeLoc.h>
#include <fmt/format.h>

#include <deque>

#include "rewrite/embedded.h"
#include "rewrite/function_rewriter.h"

namespace clsan::rewrite {
namespace {

using namespace clang;

// Drivers take more than linear time to compile branches. So a large twin calls one function for each access.
constexpr std::size_t kMaxSitesWithShortcuts = 100;

Parameter describe(const ParmVarDecl& parameter) {
  const QualType type = parameter.getType();
  Parameter::Kind kind = Parameter::Kind::value;
  if (type->isImageType()) kind = Parameter::Kind::image;
  if (type->isPointerType())
    kind = space_of(type->getPointeeType()) == "local" ? Parameter::Kind::local : Parameter::Kind::buffer;
  return {kind, parameter.getNameAsString()};
}

void add_parameters(ParsedUnit& unit, const FunctionDecl& function, const std::string& text) {
  const FunctionTypeLoc type = function.getFunctionTypeLoc();
  if (!type) throw Refusal("it declares a function through a type name");
  const std::size_t end = unit.span_of(type.getRParenLoc()).begin;
  if (function.getNumParams() > 0) return unit.edits.insert(end, ", " + text);
  unit.edits.replace({unit.span_of(type.getLParenLoc()).end, end}, text);
}

// A pragma that holds for a whole block must stay the first thing in it.
void start_body(ParsedUnit& unit, const FunctionDecl& function, const std::string& text) {
  std::size_t at = unit.span_of(function.getBody()).begin + 1;
  const auto is_next = [&](const char* pragma) {
    return std::string_view(unit.original()).substr(at).starts_with(pragma);
  };
  while (is_next(" \n#pragma OPENCL") || is_next(" \n#pragma STDC") || is_next(" \n#pragma clang fp"))
    at = unit.original().find('\n', at + 2) - 1;
  unit.edits.insert(at, "\n" + text);
}

// For a function that the kernel calls, which may be a kernel itself.
void change_declaration(ParsedUnit& unit, const FunctionDecl& function) {
  std::string added = "__clsan_launch __clsan";
  for (unsigned index = 0; index < function.getNumParams(); ++index) {
    if (has_region(function.getParamDecl(index)->getType()))
      added += ", __clsan_region " + FunctionRewriter::region_of_parameter(index);
  }
  if (has_region(function.getReturnType())) added += ", __private __clsan_region* __clsan_result";
  add_parameters(unit, function, added);
  for (const Attr* attribute : function.attrs()) {
    // With its checks, no function is free of side effects.
    const bool goes = isa<OpenCLKernelAttr, ReqdWorkGroupSizeAttr, WorkGroupSizeHintAttr, VecTypeHintAttr,
                          OpenCLIntelReqdSubGroupSizeAttr, ConstAttr, PureAttr>(attribute);
    if (goes && !attribute->isInherited()) unit.edits.replace(unit.span_of(attribute->getRange()), "");
  }
}

class TwinMaker {
 public:
  explicit TwinMaker(const Job& job) {
    for (const Unit& unit : job.program.units) note_definitions(units_.emplace_back(unit, job.address_bits));
    const auto is_it = [&](const auto& entry) {
      return entry.first->template hasAttr<OpenCLKernelAttr>() && entry.first->getName() == job.kernel;
    };
    const auto found = std::ranges::find_if(homes_, is_it);
    if (found == homes_.end()) throw Refusal("it is not in its program's source");
    kernel_ = found->first;
    draft_.kernel = job.kernel;
    draft_.include = [this](const FunctionDecl* function) { return include(function); };
    for (const ParmVarDecl* parameter : kernel_->parameters()) draft_.twin.parameters.push_back(describe(*parameter));
  }

  Twin make() {
    included_.insert(kernel_);
    const std::string declarations = FunctionRewriter(*homes_[kernel_], *kernel_, draft_).rewrite();
    while (!waiting_.empty()) {
      const FunctionDecl* function = waiting_.back();
      waiting_.pop_back();
      start_body(*homes_[function], *function, FunctionRewriter(*homes_[function], *function, draft_).rewrite());
    }
    Twin& twin = draft_.twin;
    if (twin.looks_up && draft_.may_skip_local_variable) throw Refusal("it may jump over a local variable");
    twin.scratch_size = std::max({kScratchAlignment, scratch_for("global"), scratch_for("generic")});
    twin.uses_local = twin.looks_up || local_scratch() > 0;
    twin.uses_generic = scratch_for("generic") > 0;
    start_body(*homes_[kernel_], *kernel_, start_of_kernel() + declarations);
    for (ParsedUnit& unit : units_) {
      change_declarations(unit);
      twin.sources.push_back(macros() + std::string(kChecks) + unit.rewritten());
    }
    return std::move(twin);
  }

 private:
  void note_variable(const Decl* declaration) {
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (!variable) return;
    draft_.has_global_variables |= space_of(variable->getType()) == "global";
    draft_.has_shared_variables |= is_shared(*variable);
  }

  void note_definitions(ParsedUnit& unit) {
    for (const Decl* declaration : unit.declarations()) {
      note_variable(declaration);
      const auto* function = dyn_cast<FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody()) continue;
      for (const Decl* inner : function->decls()) note_variable(inner);
      homes_[function] = &unit;
      if (function->isExternallyVisible()) exported_.emplace(function->getNameAsString(), function);
    }
  }

  std::vector<const FunctionDecl*> definitions_of(const FunctionDecl* function) const {
    if (homes_.contains(function->getDefinition())) return {function->getDefinition()};
    std::vector<const FunctionDecl*> found;
    for (auto [at, end] = exported_.equal_range(function->getNameAsString()); at != end; ++at) {
      // In its own unit, that is another overload. A built-in may have such overloads too.
      if (&at->second->getASTContext() != &function->getASTContext() && !function->isImplicit())
        found.push_back(at->second);
    }
    return found;
  }

  bool include(const FunctionDecl* function) {
    const std::vector<const FunctionDecl*> definitions = definitions_of(function);
    for (const FunctionDecl* definition : definitions) {
      if (included_.insert(definition).second) waiting_.push_back(definition);
    }
    return !definitions.empty();
  }

  void change_declarations(ParsedUnit& unit) const {
    for (const Decl* declaration : unit.declarations()) {
      const auto* function = dyn_cast<FunctionDecl>(declaration);
      if (!function) continue;
      const std::vector<const FunctionDecl*> definitions = definitions_of(function);
      if (llvm::is_contained(definitions, kernel_)) {
        add_parameters(unit, *function, kernel_parameters());
      } else if (std::ranges::any_of(definitions, [&](const auto* each) { return included_.contains(each); })) {
        change_declaration(unit, *function);
      } else if (function->doesThisDeclarationHaveABody()) {
        unit.edits.replace(unit.span_of(function->getBody()), ";");
      }
    }
  }

  std::string kernel_parameters() const {
    std::string text;
    for (std::size_t index = 0; index < draft_.twin.parameters.size(); ++index) {
      if (draft_.twin.parameters[index].is_pointer())
        text += fmt::format("ulong4 __clsan_extent_{0}, __global uchar* __clsan_shadow_{0}, ", index);
    }
    return text +
           "__global uchar* __clsan_report, uint __clsan_stamp, __global const ulong4* __clsan_blocks, "
           "uint __clsan_block_count, __global const ulong4* __clsan_declared, uint __clsan_declared_count, "
           "uint __clsan_has_unlisted_memory";
  }

  std::string start_of_kernel() const {
    const Twin& twin = draft_.twin;
    std::string text;
    std::string regions;
    for (unsigned index = 0; index < twin.parameters.size(); ++index) {
      const std::string name = FunctionRewriter::region_of_parameter(index);
      const Parameter& parameter = twin.parameters[index];
      regions += fmt::format("__clsan_regions[{}] = {};\n", index, parameter.is_pointer() ? name : "__clsan_nowhere()");
      if (parameter.kind == Parameter::Kind::image)
        text += fmt::format("__clsan_region {} = __clsan_variable(0, 0, {}, __clsan_in_global);\n", name, index);
      if (!parameter.is_pointer()) continue;
      text += fmt::format(
          "__clsan_region {0} = __clsan_argument((size_t){1}, __clsan_extent_{2}, __clsan_shadow_{2}, {2}, "
          "__clsan_in_{3});\n",
          name, parameter.name.empty() ? "0" : parameter.name, index,
          space_of(kernel_->getParamDecl(index)->getType()->getPointeeType()));
    }
    if (twin.looks_up) {
      text += fmt::format("__local __clsan_region __clsan_regions[{}];\n{}",
                          twin.parameters.size() + draft_.local_variables + 1, regions);
    }
    if (local_scratch() > 0)
      text +=
          fmt::format("__local uchar __clsan_sink[{}] __attribute__((aligned(CLSAN_ALIGNMENT)));\n", local_scratch());
    return text + fmt::format(
                      "__clsan_launch __clsan = {{__clsan_report, __clsan_stamp, {}, {}, {}, __clsan_blocks, "
                      "__clsan_block_count, __clsan_declared, __clsan_declared_count, __clsan_has_unlisted_memory}};\n",
                      local_scratch() > 0 ? "__clsan_sink" : "0", twin.looks_up ? "__clsan_regions" : "0",
                      twin.parameters.size());
  }

  std::size_t scratch_for(const std::string& space) const {
    const auto found = draft_.scratch_sizes.find(space);
    return found == draft_.scratch_sizes.end() ? 0 : found->second;
  }

  std::size_t local_scratch() const { return std::max(scratch_for("local"), scratch_for("generic")); }

  std::string macros() const {
    const Twin& twin = draft_.twin;
    const ReportLayout report(twin.parameters.size(), twin.sites.size(), twin.scratch_size);
    const auto number = [](FaultKind kind) { return static_cast<std::size_t>(kind); };
    const std::pair<const char*, std::size_t> values[] = {
        {"LOADS", kLoads},
        {"STORES", kStores},
        {"NEEDS_ALL", kNeedsAll},
        {"NEEDS_SOME", kNeedsSome},
        {"BOUNDS_ONLY", kBoundsOnly},
        {"IS_UNDECLARED", kUndeclared},
        {"HAS_SHADOW", kHasShadow},
        {"GRANULE_SHIFT", kGranuleShift},
        {"PLAIN_SHIFT", kPlainShift},
        {"SVM_SLOT", kSvmSlot},
        {"NO_SLOT", kNoSlot},
        {"OUT_OF_BOUNDS", number(FaultKind::out_of_bounds)},
        {"OUTSIDE_IMAGE", number(FaultKind::outside_image)},
        {"UNDECLARED", number(FaultKind::undeclared)},
        {"AGAINST_FLAGS", number(FaultKind::against_flags)},
        {"UNWRITTEN", number(FaultKind::unwritten)},
        {"UNVERIFIED", offsetof(ReportHead, unverified)},
        {"FAULTS", offsetof(ReportHead, faults)},
        {"FAULT_SIZE", sizeof(Fault)},
        {"MAX_FAULTS", kMaxFaults},
        {"MARKS", sizeof(ReportHead)},
        {"MARKS_SIZE", sizeof(Marks)},
        {"SITES", report.sites},
        {"ZEROS", report.zeros},
        {"SINK", report.sink},
        {"ALIGNMENT", kScratchAlignment},
        {"CONSTANT_SCRATCH", scratch_for("constant")},
        {"HAS_GENERIC", twin.uses_generic},
        {"HAS_COPIES", draft_.has_copies},
        {"HAS_GLOBAL_VARIABLES", draft_.has_global_variables},
        {"LOOKS_UP", twin.looks_up},
        {"HAS_SHORTCUTS", twin.sites.size() <= kMaxSitesWithShortcuts},
    };
    // OpenCL C 1.1 has no static functions, and no linking either.
    std::string text = fmt::format("#define CLSAN_LINKAGE {}\n", units_.size() > 1 ? "static" : "");
    for (const auto& [name, value] : values) text += fmt::format("#define CLSAN_{} {}\n", name, value);
    return text;
  }

  std::deque<ParsedUnit> units_;
  std::map<const FunctionDecl*, ParsedUnit*> homes_;  // of all definitions
  std::multimap<std::string, const FunctionDecl*> exported_;
  const FunctionDecl* kernel_ = nullptr;
  std::set<const FunctionDecl*> included_;
  std::vector<const FunctionDecl*> waiting_;
  TwinDraft draft_;
};

}  // namespace

Twin make_twin(const Job& job) {
  try {
    return TwinMaker(job).make();
  } catch (const Refusal& refusal) {
    return {.problem = refusal.what()};
  }
}

}  // namespace clsan::rewrite
