#pragma once

#include "layer/driver/opencl.h"

namespace clsan::layer {

// A thread's first OpenCL call. The first of all starts the checker.
[[gnu::cold]] void join_process(const cl_icd_dispatch& driver);

// Reports what is left and writes the summary, once. Returns the status to exit with.
int finish_process(int status, bool orderly);

}  // namespace clsan::layer
