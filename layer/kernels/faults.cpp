#include "layer/kernels/faults.h"

#include "base/budgets.h"
#include "layer/checker/checker.h"

namespace clsan::layer {
namespace {

using rewrite::Fault;

rules::KernelFault describe(const Twin& twin, const Fault& fault, std::span<const model::ObjectPtr> arguments) {
  const rewrite::Twin& description = twin.description;
  const auto& [function, line] = description.sites[fault.site];
  rules::KernelFault described{fault, {function, line.file, line.number, line.text}, twin.name};
  const std::size_t parameters = description.parameters.size();
  if (fault.slot < parameters) {
    described.target = fmt::format("argument {} '{}'", fault.slot, description.parameters[fault.slot].name);
    described.object = arguments[fault.slot];
  } else if (fault.slot - parameters < description.variables.size()) {
    described.target = description.variables[fault.slot - parameters];
  } else if (fault.slot == rewrite::kSvmSlot) {
    described.object = checker().model.svm_at(fault.where[2]);
    described.target = described.object ? described.object->name : "an SVM block";
  }
  return described;
}

}  // namespace

void report_faults(const Twin& twin, const rewrite::ReportHead& report, std::span<const model::ObjectPtr> arguments,
                   const model::Origin& launch, rules::Findings& out) {
  if (report.fault_count > rewrite::kMaxFaults) exceeded(Budget::kernel_faults);
  std::vector<Fault> faults(report.faults.begin(),
                            report.faults.begin() + std::min<std::size_t>(report.fault_count, rewrite::kMaxFaults));
  // A store through a private pointer is not checked, and can hit the report.
  std::erase_if(faults, [&](const Fault& fault) { return fault.site >= twin.description.sites.size(); });
  std::ranges::sort(faults, {}, [](const Fault& fault) { return std::pair(fault.kind, fault.site); });

  // One wrong index shows on all the arguments of its line, and one short buffer on all the lines that use it.
  for (auto fault = faults.begin(); fault != faults.end(); ++fault) {
    const auto has_same_cause = [&](const Fault& earlier) {
      const rewrite::Line& a = twin.description.sites[earlier.site].line;
      const rewrite::Line& b = twin.description.sites[fault->site].line;
      return earlier.kind == fault->kind && (earlier.slot == fault->slot || (a.number == b.number && a.file == b.file));
    };
    const rules::KernelFault described = describe(twin, *fault, arguments);
    // What a refused store leaves unwritten is no bug of its own.
    if (described.object && (fault->use & rewrite::kStores))
      described.object->storage->definedness.written(described.object->extent);
    if (std::any_of(faults.begin(), fault, has_same_cause)) continue;
    rules::report_kernel_fault(described, launch, out);
    // Of the findings of one step, only the most severe is shown.
    out.back().finding().main.step = next_step();
  }
}

}  // namespace clsan::layer
