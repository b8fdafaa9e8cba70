#pragma once

#include <atomic>

#include "layer/kernels/device.h"
#include "layer/kernels/unchecked.h"
#include "rewrite/launch_layout.h"
#include "rewrite/protocol.h"

namespace clsan::layer {

// The checked form of one kernel, built for one device.
class Twin {
 public:
  struct BlockTable {
    Owned<cl_mem> buffer;
    cl_uint count = 0;
    std::uint64_t svm_changes = 0;       // of the model, when it was made
    std::uint64_t launches_without = 0;  // since it has been outdated
    unsigned long indirect = 0;          // the kinds of USM that count as declared
  };

  // What one launch at a time can use.
  struct Instance {
    Owned<cl_kernel> kernel;
    Owned<cl_mem> report;
    std::uint8_t stamp = 0;
  };

  // From the cache, or else from clsan-rewrite and the driver. Throws Unchecked.
  Twin(std::shared_ptr<Device> device, const rewrite::Program& program, const std::string& kernel);

  // With a stamp that its report has not seen. Throws Unchecked.
  Instance take();
  // Null for a part that cannot be used again. Calls no driver.
  void put_back(Instance instance);

  const std::shared_ptr<Device> device;
  const std::string name;
  rewrite::Twin description;
  std::atomic<bool> has_run = false;
  std::atomic<bool> has_stalled = false;  // a launch did not end while the host waited for it
  BlockTable all_blocks;                  // under the checker's lock

 private:
  Owned<cl_program> program_;
  std::vector<Instance> spare_;  // under the checker's lock
};

}  // namespace clsan::layer
