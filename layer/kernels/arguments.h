#pragma once

#include "layer/driver/traits.h"
#include "layer/kernels/traces.h"

namespace clsan::layer {

// The arguments of one launch of a twin: the kernel's own, and those that launch_layout.h adds.
class TwinArguments {
 public:
  // Under the checker's lock. Throws Unchecked if the twin cannot have the kernel's own.
  TwinArguments(const Kernel& kernel, Twin& twin, const Traits& traits);

  // Throws Unchecked.
  void set(const Twin::Instance& instance, const Traces& traces);
  // Some drivers let a kernel keep its arguments alive. False if the kernel cannot be made to let go of all.
  bool clear(cl_kernel twin_kernel) const;

 private:
  void list_svm_blocks();
  Twin::BlockTable upload(std::vector<rewrite::Extent>& blocks) const;

  const Kernel& kernel_;
  Twin& twin_;
  cl_uint has_unlisted_memory_;
  std::vector<rewrite::Extent> extents_;  // by argument
  std::vector<rewrite::Extent> declared_blocks_;
  std::optional<std::vector<rewrite::Extent>> new_blocks_;  // all, if the twin's table is outdated
  Twin::BlockTable all_table_;
  Twin::BlockTable declared_table_;
  std::vector<cl_uint> buffer_indices_;
};

}  // namespace clsan::layer
