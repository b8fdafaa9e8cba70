// Command buffers are judged at each enqueue, never while they are recorded.
#include "support/command_buffer.h"
#include "support/scenario.h"

SCENARIO(command_buffer_runs_again_and_again, also_extended) {
  cl_mem a = cl.blank_buffer();
  cl_mem b = cl.blank_buffer();
  const CommandBuffer commands(cl, cl.queue);
  commands.record_fill(a, 1);
  commands.record_launch(cl.kernel(Kernel::increment, a));
  commands.record_barrier();
  commands.record_copy(a, b);
  commands.finalize();
  for (int round = 0; round < 3; ++round) {
    commands.enqueue();
    cl.finish();
    CHECK(cl.holds(b, 2));
  }
}

SCENARIO(recording_while_mapped, also_extended) {
  cl_mem input = cl.buffer(0);
  cl_mem output = cl.buffer(0);
  int* mapped = cl.map(input, CL_MAP_WRITE);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_copy(input, output);
  commands.finalize();
  set_all(mapped, 3);
  cl.start_unmap(input, mapped);
  commands.enqueue();
  CHECK(cl.holds(output, 3));
}

SCENARIO(second_enqueue_of_command_buffer_while_mapped, also_extended) {
  cl_mem buffer = cl.buffer(0);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_fill(buffer, 1);
  commands.finalize();
  commands.enqueue();
  cl.finish();
  cl.map(buffer, CL_MAP_READ);
  commands.enqueue();  // error: command-on-mapped
  cl.finish();
}

SCENARIO(command_buffer_races_with_another_queue, also_extended) {
  cl_mem output = cl.buffer(0);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_copy(cl.buffer(1), output, kHalf, kPage);
  commands.finalize();
  commands.enqueue();
  cl.read(output, heap_ints(0), {.on = cl.new_queue(), .offset = kHalf + 8, .bytes = 4});  // error: command-race
  cl.finish();
}

SCENARIO(command_buffer_beside_another_queue, also_extended) {
  cl_mem output = cl.buffer(0);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_copy(cl.buffer(1), output, kHalf, kPage);
  commands.finalize();
  commands.enqueue();
  cl.read(output, heap_ints(0), {.on = cl.new_queue(), .bytes = kHalf});
  CHECK(cl.holds(output, 1, kHalf, kPage));
}

SCENARIO(events_order_a_command_buffer, also_extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem input = cl.buffer(0);
  cl_mem output = cl.buffer(0);
  const CommandBuffer commands(cl, other);
  commands.record_copy(input, output);
  commands.finalize();
  Event filled, copied;
  cl.start_fill(input, 4, {.done = &filled});
  CHECK_CL(clFlush(cl.queue));
  commands.enqueue(filled, &copied);
  CHECK_CL(clFlush(other));
  cl.barrier({.after = copied});
  CHECK(cl.holds(output, 4));
}

// PoCL 3.1 takes the arguments at the enqueue instead.
SCENARIO(recorded_launch_keeps_the_arguments_of_its_recording, extended) {
  cl_mem recorded = cl.buffer(1);
  cl_mem later = cl.buffer(1);
  cl_kernel increment = cl.kernel(Kernel::increment, recorded);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_launch(increment);
  commands.finalize();
  CHECK_CL(clSetKernelArg(increment, 0, sizeof later, &later));
  cl.map(later, CL_MAP_WRITE);
  commands.enqueue();
  CHECK(cl.holds(recorded, 2));
}

SCENARIO(command_buffer_leaves_host_memory_stale, also_extended) {
  int* host = heap_ints(0);
  const CommandBuffer commands(cl, cl.queue);
  commands.record_fill(cl.buffer_over(host), 1);
  commands.finalize();
  commands.enqueue();
  cl.finish();
  use(host[kMiddle]);  // error: host-ptr-stale-read
}
