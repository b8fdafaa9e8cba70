// What a checked kernel has done wrong.
#include "rules/rules.h"

namespace clsan::rules {
namespace {

using rewrite::FaultKind;

constexpr Rule kOutOfBounds{"kernel-out-of-bounds", Severity::error,
                            "check the index in the kernel, or the sizes of the launch and of the memory."};
constexpr Rule kAccessFlags{"kernel-access-flags", Severity::error,
                            "create the object with CL_MEM_READ_WRITE, or pass the one that was meant."};
constexpr Rule kSvmNotDeclared{
    "svm-not-declared", Severity::error,
    "list the block in clSetKernelExecInfo: as CL_KERNEL_EXEC_INFO_SVM_PTRS, or its equivalent for USM."};

std::string work_item_of(const rewrite::Fault& fault) {
  const auto [x, y, z] = fault.work_item;
  return y == 0 && z == 0 ? std::to_string(x) : fmt::format("({}, {}, {})", x, y, z);
}

// "work-item 7 of kernel 'scale' stores 4 bytes at offset 28 of argument 0 'out'"
std::string action_of(const KernelFault& fault) {
  const auto [offset, size, start] = fault.what.where;
  const std::string who = fmt::format("work-item {} of kernel '{}'", work_item_of(fault.what), fault.kernel);
  if (fault.what.kind == FaultKind::outside_image)
    return fmt::format("{} writes pixel ({}, {}, {}) of {}", who, offset, size, start, fault.target);
  const bool stores = fault.what.use & rewrite::kStores;
  const char* verb = !stores ? "loads" : fault.what.use & rewrite::kLoads ? "updates" : "stores";
  if (fault.target.empty())
    return fmt::format("{} {} {} at address {:#x}", who, verb, amount(size), std::uint64_t(offset));
  return fmt::format("{} {} {} at offset {} of {}", who, verb, amount(size), offset, fault.target);
}

Verdict& add(const KernelFault& fault, const Origin& launch, Findings& out) {
  const std::string action = action_of(fault);
  switch (fault.what.kind) {
    case FaultKind::outside_image:
      if (!fault.object || !fault.object->image) return out.add(kOutOfBounds, launch, "{}, outside the image", action);
      return out.add(kOutOfBounds, launch, "{}, which has {} x {} x {} pixels", action, fault.object->image->pixels[0],
                     fault.object->image->pixels[1], fault.object->image->pixels[2]);
    case FaultKind::undeclared:
      return out.add(kSvmNotDeclared, launch, "{}, which is neither an argument nor declared", action);
    case FaultKind::against_flags:
      return out.add(kAccessFlags, launch, "{}, which is {}", action,
                     fault.what.use & rewrite::kStores ? "CL_MEM_READ_ONLY" : "CL_MEM_WRITE_ONLY");
    case FaultKind::unwritten: return report_unwritten(action, launch, out);
    default:
      if (fault.target.empty()) return out.add(kOutOfBounds, launch, "{}, which is in no memory of the launch", action);
      return out.add(kOutOfBounds, launch, "{}, which {}", action,
                     fault.what.extent_size == 0 ? "is null" : "has " + amount(fault.what.extent_size));
  }
}

}  // namespace

void report_kernel_fault(const KernelFault& fault, const Origin& launch, Findings& out) {
  Verdict& verdict = add(fault, launch, out);
  verdict.finding().main.in_kernel = fault.line;
  if (fault.object) verdict.created(*fault.object);
}

}  // namespace clsan::rules
