#pragma once

#include <functional>

#include "layer/command/enqueue.h"
#include "layer/kernels/kernel.h"

namespace clsan::layer {

// Gives the driver the program's launch, with this kernel.
using ForwardLaunch = std::function<cl_int(cl_kernel, Events)>;

// Launches the twin in the kernel's place, or else the kernel itself. `kernel` is a copy of the state of `handle`.
cl_int launch_checked(cl_command_queue queue, cl_kernel handle, const Kernel& kernel, const Grid& grid, Events events,
                      const ForwardLaunch& forward);

// Making a twin blocks, and may need the device.
bool may_run_own_kernels();

// At the exit. Gives the reports of launches that the program has waited for a moment to arrive.
void await_late_reports();

}  // namespace clsan::layer
