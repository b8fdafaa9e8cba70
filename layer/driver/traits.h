#pragma once

#include <vector>

#include "layer/driver/opencl.h"

namespace clsan::layer {

// What clsan has learned of the devices of a context.
struct Traits {
  bool shares_host_memory = false;  // a CPU driver, for which any memory is as good as its own
  bool tolerates_guards = false;    // it does not mind the protection of memory that no command is using
  bool finish_may_return_early = false;
  bool has_argument_info = false;  // OpenCL 1.2 or later
  bool always_has_argument_info = false;
  bool has_system_svm = false;
  bool is_cpu = false;  // even under the harsh driver
  bool is_pocl = false;
  bool is_nvidia = false;
  bool is_intel_cpu = false;
  cl_ulong largest_allocation = 0;  // on any of them. Zero if unknown, as is the next.
  cl_uint least_alignment = 0;      // of a sub-buffer, in bytes
};

// These ask the driver of the running call.
std::vector<cl_device_id> devices_of(cl_context context);
Traits ask_for_traits(cl_context context);

struct QueueTraits {
  bool in_order;  // true too if the driver does not say
  bool on_device;
  bool always_blocks;  // each command runs inside its call
};
// For each new queue. No query tells all that it was made with.
void remember_queue(cl_command_queue queue, cl_command_queue_properties asked_for);
QueueTraits queue_traits(cl_command_queue queue);

}  // namespace clsan::layer
