// Stands for a layer of the user's own: it says on standard output that it is in force.
#include <CL/cl_layer.h>

#include <cstddef>

#include "support/opencl.h"

namespace {

const cl_icd_dispatch* driver;

cl_int finish(cl_command_queue queue) {
  std::puts("the user's layer saw clFinish");
  return driver->clFinish(queue);
}

}  // namespace

cl_int clInitLayer(cl_uint, const cl_icd_dispatch* target, cl_uint* own_entries, const cl_icd_dispatch** own) {
  static cl_icd_dispatch table;
  driver = target;
  table.clFinish = finish;
  *own_entries = offsetof(cl_icd_dispatch, clFinish) / sizeof(void*) + 1;
  *own = &table;
  return CL_SUCCESS;
}
