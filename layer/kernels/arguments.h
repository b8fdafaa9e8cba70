#pragma once

#include "layer/driver/traits.h"
#include "layer/kernels/faults.h"
#include "layer/kernels/traces.h"

namespace clsan::layer {

// The arguments of one launch of a twin: the kernel's own, and those that launch_layout.h adds.
class TwinArguments {
 public:
  // Under the checker's lock. Throws Unchecked if the twin cannot have the kernel's own.
  TwinArguments(const Kernel& kernel, const Twin& twin, const Traits& traits);

  // Throws Unchecked.
  void set(const Twin::Instance& instance, const Traces& traces);
  // Some drivers let a kernel keep its arguments alive. False if the kernel cannot be made to let go of all.
  bool clear(cl_kernel twin_kernel) const;

  const Targets& targets() const { return targets_; }

 private:
  void list_svm_blocks();

  const Kernel& kernel_;
  const Twin& twin_;
  cl_uint has_system_svm_;
  Targets targets_;
  std::vector<rewrite::Extent> extents_;  // by argument
  std::vector<rewrite::Extent> blocks_;
  Owned<cl_mem> block_buffer_;
  std::vector<cl_uint> buffer_indices_;
};

}  // namespace clsan::layer
