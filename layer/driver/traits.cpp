#include "layer/driver/traits.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <mutex>
#include <set>

#include "layer/driver/vendors.h"

namespace clsan::layer {
namespace {

// Those of cl_intel_exec_by_local_thread. Null until there is one.
constinit std::atomic<std::set<cl_command_queue>*> local_queues = nullptr;
constinit std::mutex local_queues_mutex;

bool is_local(cl_command_queue queue) {
  if (!local_queues) return false;
  const std::lock_guard lock(local_queues_mutex);
  return local_queues.load()->contains(queue);
}

}  // namespace

std::vector<cl_device_id> devices_of(cl_context context) {
  std::size_t size = 0;
  driver().clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &size);
  std::vector<cl_device_id> devices(size / sizeof(cl_device_id));
  driver().clGetContextInfo(context, CL_CONTEXT_DEVICES, size, devices.data(), nullptr);
  return devices;
}

Traits ask_for_traits(cl_context context) {
  Traits traits{.shares_host_memory = true, .tolerates_guards = true, .has_argument_info = true};
  for (cl_device_id device : devices_of(context)) {
    const auto info = driver().clGetDeviceInfo;
    const bool cpu = query<cl_device_type>(info, device, CL_DEVICE_TYPE).value_or(0) & CL_DEVICE_TYPE_CPU;
    const bool nvidia = is_nvidia(device);
    const std::string version = query_text(info, device, CL_DEVICE_VERSION);
    const std::string platform =
        query_text(driver().clGetPlatformInfo,
                   query<cl_platform_id>(info, device, CL_DEVICE_PLATFORM).value_or(nullptr), CL_PLATFORM_NAME);
    traits.shares_host_memory &= cpu;
    // Drivers that pin the program's pages for the device can stall when their protection changes.
    traits.tolerates_guards &= cpu || nvidia;
    traits.is_nvidia |= nvidia;
    traits.largest_allocation =
        std::max(traits.largest_allocation, query<cl_ulong>(info, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE).value_or(0));
    const cl_uint alignment = query<cl_uint>(info, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN).value_or(0) / CHAR_BIT;
    traits.least_alignment = traits.least_alignment == 0 ? alignment : std::min(traits.least_alignment, alignment);
    traits.has_argument_info &= !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1");
    traits.has_system_svm |= query<cl_device_svm_capabilities>(info, device, CL_DEVICE_SVM_CAPABILITIES).value_or(0) &
                             CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    traits.is_pocl = platform == "Portable Computing Language";
    traits.is_intel_cpu |= cpu && platform.starts_with("Intel(R) OpenCL");
    traits.finish_may_return_early = traits.always_has_argument_info = platform == "rusticl";
  }
  traits.is_cpu = traits.shares_host_memory;
  return traits;
}

void remember_queue(cl_command_queue queue, cl_command_queue_properties asked_for) {
  const bool is_to_be_local = asked_for & CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL;
  if (is_to_be_local == is_local(queue)) return;
  const std::lock_guard lock(local_queues_mutex);
  if (!local_queues) local_queues = new std::set<cl_command_queue>;
  if (is_to_be_local)
    local_queues.load()->insert(queue);
  else
    local_queues.load()->erase(queue);
}

QueueTraits queue_traits(cl_command_queue queue) {
  const auto properties =
      query<cl_command_queue_properties>(driver().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES).value_or(0);
  return {.in_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          .on_device = (properties & CL_QUEUE_ON_DEVICE) != 0,
          .always_blocks = is_local(queue)};
}

}  // namespace clsan::layer
