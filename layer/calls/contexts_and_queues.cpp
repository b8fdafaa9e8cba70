#include "layer/calls/contexts_and_queues.h"

#include <map>

#include "layer/calls/intercepts.h"
#include "layer/calls/references.h"
#include "layer/command/holds.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using NotifyError = void (*)(const char*, const void*, std::size_t, void*);
using NotifyDestroyed = void (*)(cl_context, void*);

cl_context note_context(cl_context context) {
  if (!context) return nullptr;
  Traits traits = ask_for_traits(context);
  // The harsh driver is a GPU in all but its device type.
  traits.shares_host_memory &= checker().options().harsh.none();
  for (cl_device_id device : devices_of(context))
    checker().reporter.add_device(query_text(driver().clGetDeviceInfo, device, CL_DEVICE_NAME));
  checker().transact([&](Findings&) { checker().contexts[context] = traits; });
  return context;
}

// A driver may call it any number of times, and before OpenCL 3.0 does not say when that ends. So one is kept for
// good for each distinct callback.
struct ErrorCallback {
  NotifyError notify;
  void* data;

  static NotifyError function(NotifyError notify) { return notify ? run : nullptr; }

  static void* argument(NotifyError notify, void* data) {
    if (!notify) return data;
    static auto* const all = new std::map<std::pair<void*, void*>, ErrorCallback>;
    const Checker::Lock lock(checker());
    return &all->try_emplace({reinterpret_cast<void*>(notify), data}, ErrorCallback{notify, data}).first->second;
  }

  static void run(const char* message, const void* details, std::size_t size, void* erased) {
    const auto* const callback = static_cast<const ErrorCallback*>(erased);
    const InCallback in_callback(nullptr);
    callback->notify(message, details, size, callback->data);
  }
};

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          NotifyError notify, void* data, cl_int* status) {
  return note_context(driver().clCreateContext(properties, count, devices, ErrorCallback::function(notify),
                                               ErrorCallback::argument(notify, data), status));
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type, NotifyError notify,
                                    void* data, cl_int* status) {
  return note_context(driver().clCreateContextFromType(properties, type, ErrorCallback::function(notify),
                                                       ErrorCallback::argument(notify, data), status));
}

// A context outlives its queues, and they their commands, so its destructor may free the memory that those used.
void complete_commands_of(cl_context context, Findings& out) {
  model::Nodes ended;
  for (const model::NodePtr& node : checker().model.order.pending()) {
    const model::Command& command = model::as_command(node);
    if (command.queue && command.queue->context == context && !command.gated()) ended.push_back(node);
  }
  checker().passed(ended, out);
}

struct Destructor {
  NotifyDestroyed notify;
  void* data;

  static void run(cl_context context, void* erased) {
    const std::unique_ptr<Destructor> destructor(static_cast<Destructor*>(erased));
    const InCallback in_callback(nullptr);
    checker().transact([&](Findings& out) { complete_commands_of(context, out); });
    destructor->notify(context, destructor->data);
  }
};

cl_int set_destructor_callback(cl_context context, NotifyDestroyed notify, void* data) {
  if (!notify) return driver().clSetContextDestructorCallback(context, notify, data);
  auto* const destructor = new Destructor{notify, data};
  const cl_int result = driver().clSetContextDestructorCallback(context, Destructor::run, destructor);
  if (result != CL_SUCCESS) delete destructor;
  return result;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  return note_queue(driver().clCreateCommandQueue(context, device, properties, status), context,
                    std::array<cl_properties, 3>{CL_QUEUE_PROPERTIES, properties, 0}.data());
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* properties, cl_int* status) {
  return note_queue(driver().clCreateCommandQueueWithProperties(context, device, properties, status), context,
                    properties);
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
  const cl_int result = driver().clGetCommandQueueInfo(queue, name, size, value, size_ret);
  if (result == CL_SUCCESS && value && name == CL_QUEUE_DEVICE_DEFAULT)
    lend(checker().model.queues, answer_in<void*>(value));
  return result;
}

cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable,
                          cl_command_queue_properties* old) {
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) lose_track(this_call().name());
  return driver().clSetCommandQueueProperty(queue, properties, enable, old);
}

}  // namespace

cl_command_queue note_queue(cl_command_queue queue, cl_context context, const cl_properties* properties) {
  if (!queue) return nullptr;
  while (properties && *properties != 0 && *properties != CL_QUEUE_PROPERTIES) properties += 2;
  remember_queue(queue, properties && *properties != 0 ? properties[1] : 0);
  const QueueTraits kind = queue_traits(queue);
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings&) {
    // Asking for the default device queue again returns the same one, with one more reference.
    const auto known = kind.on_device ? checker().model.queues.find(queue) : nullptr;
    if (known && known->references > 0) {
      ++known->references;
      return;
    }
    const auto made = checker().model.add_queue(queue, kind.in_order, origin);
    made->context = context;
    made->always_blocks = kind.always_blocks;
    made->on_nvidia = checker().traits_of(context).is_nvidia;
  });
  return queue;
}

void intercept_contexts_and_queues(cl_icd_dispatch& table) {
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clSetContextDestructorCallback = set_destructor_callback;
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clSetCommandQueueProperty = set_queue_property;
}

}  // namespace clsan::layer
