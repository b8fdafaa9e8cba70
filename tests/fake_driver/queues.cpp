// Queues, and the commands that only order others.
#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/scheduler.h"

namespace fake {
namespace {

using std::size_t;

cl_command_queue create(cl_context context, cl_device_id, cl_command_queue_properties properties, cl_int* status) {
  if (!context) return not_made(CL_INVALID_CONTEXT, status);
  return made(new _cl_command_queue{.context = context, .properties = properties}, status);
}

cl_command_queue create_with_properties(cl_context context, cl_device_id device, const cl_queue_properties* list,
                                        cl_int* status) {
  cl_command_queue_properties properties = 0;
  for (; list && list[0] != 0; list += 2) {
    if (list[0] != CL_QUEUE_PROPERTIES) return not_made(CL_INVALID_VALUE, status);
    properties = list[1];
  }
  return create(context, device, properties, status);
}

cl_int get_info(cl_command_queue queue, cl_command_queue_info name, size_t room, void* value, size_t* size_ret) {
  if (!queue) return CL_INVALID_COMMAND_QUEUE;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_QUEUE_CONTEXT: return answer.of(queue->context.get());
    case CL_QUEUE_DEVICE: return answer.of(the_device());
    case CL_QUEUE_PROPERTIES: return answer.of(queue->properties);
    case CL_QUEUE_REFERENCE_COUNT: return answer.of(queue->references.load());
    default: return CL_INVALID_VALUE;
  }
}

template <void (*action)(cl_command_queue)>
cl_int on_queue(cl_command_queue queue) {
  if (!queue) return CL_INVALID_COMMAND_QUEUE;
  action(queue);
  return CL_SUCCESS;
}

void flush_and_release(cl_command_queue queue) {
  flush(queue);
  release(queue);
}

template <cl_command_type type>
cl_int order(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return enqueue({queue, count, waits, done}, {type});
}

}  // namespace

void add_queues(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create;
  table.clCreateCommandQueueWithProperties = create_with_properties;
  table.clGetCommandQueueInfo = get_info;
  table.clRetainCommandQueue = retain<_cl_command_queue, CL_INVALID_COMMAND_QUEUE>;
  table.clReleaseCommandQueue = on_queue<flush_and_release>;
  table.clFlush = on_queue<flush>;
  table.clFinish = on_queue<finish>;
  table.clEnqueueMarkerWithWaitList = order<CL_COMMAND_MARKER>;
  table.clEnqueueBarrierWithWaitList = order<CL_COMMAND_BARRIER>;
  table.clEnqueueMarker = [](cl_command_queue queue, cl_event* done) {
    return order<CL_COMMAND_MARKER>(queue, 0, nullptr, done);
  };
  table.clEnqueueBarrier = [](cl_command_queue queue) { return order<CL_COMMAND_BARRIER>(queue, 0, nullptr, nullptr); };
  table.clEnqueueWaitForEvents = [](cl_command_queue queue, cl_uint count, const cl_event* waits) {
    return order<CL_COMMAND_BARRIER>(queue, count, waits, nullptr);
  };
}

}  // namespace fake
