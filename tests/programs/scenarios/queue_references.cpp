// References to a queue that come from elsewhere than one creation and clRetainCommandQueue.
#include "support/command_buffer.h"
#include "support/scenario.h"

namespace {

cl_command_queue default_device_queue(const Device& cl) {
  cl_uint most = 0;
  clGetDeviceInfo(cl.device, CL_DEVICE_MAX_ON_DEVICE_QUEUES, sizeof most, &most, nullptr);
  require(most > 0, "device queues");
  const cl_queue_properties properties[] = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(cl.context, cl.device, properties, nullptr);
  CHECK(queue != nullptr);
  return queue;
}

}  // namespace

SCENARIO(default_device_queue_is_released_once_for_each_creation) {
  cl_command_queue queue = default_device_queue(cl);
  CHECK(default_device_queue(cl) == queue);
  CHECK_CL(clReleaseCommandQueue(queue));
  CHECK_CL(clReleaseCommandQueue(queue));
}

SCENARIO(default_device_queue_is_released_once_too_often, may_crash) {
  cl_command_queue queue = default_device_queue(cl);
  CHECK(default_device_queue(cl) == queue);
  CHECK_CL(clReleaseCommandQueue(queue));
  CHECK_CL(clReleaseCommandQueue(queue));
  clReleaseCommandQueue(queue);  // error: released-object-use
}

SCENARIO(command_buffer_keeps_its_queue) {
  cl_command_queue queue = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  const CommandBuffer commands(cl, queue);
  commands.record_fill(buffer, 1);
  commands.finalize();
  {
    const CommandBuffer shorter_lived(cl, queue);
    CHECK_CL(clReleaseCommandQueue(queue));
  }
  Event done;
  commands.enqueue(nullptr, &done);
  done.wait();
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(command_buffer_races_on_the_queue_that_it_keeps) {
  cl_command_queue queue = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  const CommandBuffer commands(cl, queue);
  commands.record_fill(buffer, 1);
  commands.finalize();
  CHECK_CL(clReleaseCommandQueue(queue));
  Event done;
  commands.enqueue(nullptr, &done);
  cl.start_fill(buffer, 2);  // error: command-race
  done.wait();
}

SCENARIO(queue_ends_with_its_command_buffer, may_crash) {
  cl_command_queue queue = cl.new_queue();
  {
    const CommandBuffer commands(cl, queue);
    CHECK_CL(clReleaseCommandQueue(queue));
  }
  clFlush(queue);  // error: released-object-use
}
