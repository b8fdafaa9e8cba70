#include "layer/entry/entry.h"

#include "layer/calls/intercepts.h"
#include "layer/checker/checker.h"
#include "layer/entry/process.h"

namespace clsan::layer {

const cl_icd_dispatch& intercepts() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch filled{};
    intercept_contexts_and_queues(filled);
    intercept_events(filled);
    intercept_extensions(filled);
    intercept_kernels(filled);
    intercept_maps(filled);
    intercept_memory_creation(filled);
    intercept_memory_objects(filled);
    intercept_ordering(filled);
    intercept_programs(filled);
    intercept_svm(filled);
    intercept_transfers(filled);
    intercept_waits(filled);
    return filled;
  }();
  return table;
}

void note_call(const cl_icd_dispatch& driver) {
  if (!this_thread.uses_opencl) join_process(driver);
  checker().count_call();
}

}  // namespace clsan::layer
