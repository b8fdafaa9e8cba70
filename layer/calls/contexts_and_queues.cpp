#include "layer/calls/contexts_and_queues.h"

#include "layer/calls/intercepts.h"
#include "layer/calls/references.h"
#include "layer/command/landing.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using ErrorCallback = void (*)(const char*, const void*, std::size_t, void*);

constexpr cl_uint kNvidiaVendorId = 0x10de;

std::vector<cl_device_id> devices_of(cl_context context) {
  std::size_t size = 0;
  driver().clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &size);
  std::vector<cl_device_id> devices(size / sizeof(cl_device_id));
  driver().clGetContextInfo(context, CL_CONTEXT_DEVICES, size, devices.data(), nullptr);
  return devices;
}

cl_context note_context(cl_context context) {
  if (!context) return nullptr;
  Traits traits{.shares_host_memory = true, .tolerates_guards = true, .has_argument_info = true};
  for (cl_device_id device : devices_of(context)) {
    const auto info = driver().clGetDeviceInfo;
    const bool cpu = query<cl_device_type>(info, device, CL_DEVICE_TYPE).value_or(0) & CL_DEVICE_TYPE_CPU;
    const std::string version = query_text(info, device, CL_DEVICE_VERSION);
    const std::string platform =
        query_text(driver().clGetPlatformInfo,
                   query<cl_platform_id>(info, device, CL_DEVICE_PLATFORM).value_or(nullptr), CL_PLATFORM_NAME);
    traits.shares_host_memory &= cpu;
    // Drivers that pin the program's pages for the device can stall when their protection changes.
    traits.tolerates_guards &= cpu || query<cl_uint>(info, device, CL_DEVICE_VENDOR_ID) == kNvidiaVendorId;
    traits.has_argument_info &= !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1");
    traits.is_pocl = platform == "Portable Computing Language";
    traits.finish_may_return_early = traits.always_has_argument_info = platform == "rusticl";
    checker().reporter.add_device(query_text(info, device, CL_DEVICE_NAME));
  }
  checker().transact([&](Findings&) { checker().contexts[context] = traits; });
  return context;
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          ErrorCallback notify, void* data, cl_int* status) {
  return note_context(driver().clCreateContext(properties, count, devices, notify, data, status));
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type, ErrorCallback notify,
                                    void* data, cl_int* status) {
  return note_context(driver().clCreateContextFromType(properties, type, notify, data, status));
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  return note_queue(driver().clCreateCommandQueue(context, device, properties, status), context);
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* properties, cl_int* status) {
  return note_queue(driver().clCreateCommandQueueWithProperties(context, device, properties, status), context);
}

cl_int retain_queue(cl_command_queue queue) {
  count_retain(checker().model.queues, queue, [](model::Queue&) {});
  return driver().clRetainCommandQueue(queue);
}

cl_int release_queue(cl_command_queue handle) {
  checker().transact([&](Findings&) {
    if (const auto queue = checker().model.queues.find(handle)) queue->flushed_through = queue->lane.last;
  });
  count_release(checker().model.queues, handle, [](model::Queue&, Findings&) {});
  return driver().clReleaseCommandQueue(handle);
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t size, void* value,
                      std::size_t* size_ret) {
  check_use(checker().model.queues, queue);
  return driver().clGetCommandQueueInfo(queue, name, size, value, size_ret);
}

cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable,
                          cl_command_queue_properties* old) {
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) lose_track(this_call().name());
  return driver().clSetCommandQueueProperty(queue, properties, enable, old);
}

}  // namespace

cl_command_queue note_queue(cl_command_queue queue, cl_context context) {
  if (!queue) return nullptr;
  const auto properties =
      query<cl_command_queue_properties>(driver().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  const bool in_order = (properties.value_or(0) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings&) { checker().model.add_queue(queue, in_order, origin)->context = context; });
  return queue;
}

void intercept_contexts_and_queues(cl_icd_dispatch& table) {
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clSetCommandQueueProperty = set_queue_property;
}

}  // namespace clsan::layer
