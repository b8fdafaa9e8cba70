// Functions that clsan does not model. ../loaders/extending_layer.cpp makes them of core calls.
#include <CL/cl_gl.h>

#include <initializer_list>

#include "support/extensions.h"
#include "support/scenario.h"

namespace {

cl_int copy(const Device& cl, cl_command_queue on, cl_bool blocking, const void* from, void* to, size_t bytes = kBytes,
            cl_event after = nullptr, Event* done = nullptr) {
  return LIKE(clEnqueueSVMMemcpy, "clEnqueueCopyTEST")(on, blocking, to, from, bytes, after ? 1 : 0,
                                                       after ? &after : nullptr, done ? &done->handle : nullptr);
}

void fill(const Device& cl, cl_command_queue on, cl_mem buffer, int value, cl_event* done = nullptr) {
  CHECK_CL(
      LIKE(clEnqueueFillBuffer, "clEnqueueFillTEST")(on, buffer, &value, sizeof value, 0, kBytes, 0, nullptr, done));
}

}  // namespace

SCENARIO(unknown_blocking_call_covers_earlier_commands, extended) {
  int* results = heap_ints(0);
  int scratch = 0;
  const int one = 1;
  cl.start_read(cl.buffer(1), results);
  CHECK_CL(copy(cl, cl.queue, CL_TRUE, &one, &scratch, sizeof one));
  CHECK(all_equal(results, 1) && scratch == 1);
}

SCENARIO(unknown_command_links_two_queues, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Event copied;
  cl.start_fill(buffer, 1, {.on = other});
  CHECK_CL(copy(cl, other, CL_FALSE, heap_ints(1), heap_ints(0), 64, nullptr, &copied));
  CHECK_CL(clFlush(other));
  cl.barrier({.after = copied});
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(unknown_command_takes_its_data_from_a_pending_read, extended, off_stack) {
  int* relay = host_ints(cl, 0);
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), relay);
  CHECK_CL(copy(cl, cl.queue, CL_FALSE, relay, results));
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(unknown_command_follows_a_gated_read_of_another_queue, extended) {
  cl_command_queue other = cl.new_queue();
  int* relay = heap_ints(0);
  int* results = heap_ints(0);
  const Gate gate(cl);
  Event read;
  cl.start_read(cl.buffer(1), relay, {.on = other, .after = gate, .done = &read});
  CHECK_CL(clFlush(other));
  CHECK_CL(copy(cl, cl.queue, CL_FALSE, relay, results, kBytes, read));
  gate.open();
  cl.finish();
  CHECK(all_equal(results, 1) && all_equal(relay, 1));
}

SCENARIO(read_follows_an_unknown_command_into_the_same_memory, extended, off_stack) {
  int* results = host_ints(cl, 0);
  const Gate gate(cl);
  CHECK_CL(copy(cl, cl.queue, CL_FALSE, heap_ints(2), results, kBytes, gate));
  cl.start_read(cl.buffer(1), results);
  gate.open();
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(unknown_command_writes_a_buffer_and_svm, extended) {
  cl_mem buffer = cl.blank_buffer();
  int* block = cl.svm();
  fill(cl, cl.queue, buffer, 1);
  CHECK_CL(copy(cl, cl.queue, CL_FALSE, heap_ints(2), block));
  CHECK(cl.holds(buffer, 1) && cl.svm_holds(block, 2));
}

SCENARIO(unknown_call_waits_for_events, extended) {
  int* results = heap_ints(0);
  Event read;
  cl.start_read(cl.buffer(1), results, {.done = &read});
  CHECK_CL(LIKE(clWaitForEvents, "clWaitForEventsTEST")(1, &read.handle));
  CHECK(all_equal(results, 1));
}

SCENARIO(unknown_call_waits_for_everything, extended) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  CHECK_CL(extension(cl, "clFinishAllTEST", cl.context));
  CHECK(all_equal(results, 1));
}

SCENARIO(unknown_calls_reuse_the_handles_of_released_objects, extended) {
  for (int round = 0; round < 20; ++round) {
    cl_mem known = cl.buffer(0);
    cl_event event = nullptr;
    CHECK_CL(clEnqueueMarkerWithWaitList(cl.queue, 0, nullptr, &event));
    cl.finish();
    CHECK_CL(clReleaseEvent(event));
    CHECK_CL(clReleaseMemObject(known));
    cl_mem made = LIKE(clCreateBuffer, "clCreateBufferTEST")(cl.context, 0, kBytes, nullptr, nullptr);
    fill(cl, cl.queue, made, round, &event);
    CHECK_CL(clWaitForEvents(1, &event));
    CHECK(cl.holds(made, round));
    CHECK_CL(clReleaseEvent(event));
    CHECK_CL(clReleaseMemObject(made));
  }
}

SCENARIO(unknown_call_makes_an_object_over_svm, extended) {
  int* block = cl.svm();
  cl_mem made = LIKE(clCreateBuffer, "clCreateBufferTEST")(cl.context, CL_MEM_USE_HOST_PTR, kBytes, block, nullptr);
  cl.launch(cl.kernel(Kernel::set_to_nine, made));
  CHECK(cl.svm_holds(block, 9));
}

SCENARIO(unknown_call_maps, extended) {
  cl_mem buffer = cl.buffer(1);
  void* mapped = LIKE(clEnqueueMapBuffer, "clEnqueueMapTEST")(cl.queue, buffer, CL_TRUE, CL_MAP_READ, 0, kBytes,
                                                              NO_EVENTS, nullptr);
  CHECK(all_equal(static_cast<int*>(mapped), 1));
  cl.start_unmap(buffer, mapped);
  cl.finish();
}

SCENARIO(unknown_call_replaces_a_released_argument, extended) {
  cl_mem first = cl.buffer(1);
  cl_mem second = cl.blank_buffer();
  cl_kernel kernel = cl.kernel(Kernel::set_to_nine, first);
  CHECK_CL(clReleaseMemObject(first));
  CHECK_CL(LIKE(clSetKernelArg, "clSetKernelArgTEST")(kernel, 0, sizeof second, &second));
  cl.launch(kernel);
  CHECK(cl.holds(second, 9));
}

SCENARIO(checks_come_back_after_a_wait, extended) {
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  fill(cl, cl.queue, buffer, 1);
  cl.finish();
  cl.start_read(buffer, results);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(other_queues_keep_their_checks, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  int* results = heap_ints(0);
  cl.start_read(buffer, results);
  fill(cl, other, cl.buffer(0), 1);
  use(results[kMiddle]);                             // error: read-not-ready
  cl.start_fill(buffer, 2, {.on = cl.new_queue()});  // error: command-race
  cl.finish();
  cl.finish(other);
}

SCENARIO(gl_buffer_used_between_acquire_and_release, extended) {
  cl_mem shared = clCreateFromGLBuffer(cl.context, CL_MEM_READ_WRITE, 1, nullptr);
  int* results = heap_ints(0);
  Event released;
  CHECK_CL(clEnqueueAcquireGLObjects(cl.queue, 1, &shared, NO_EVENTS));
  cl.launch(cl.kernel(Kernel::increment, shared));
  cl.start_read(shared, results);
  CHECK_CL(clEnqueueReleaseGLObjects(cl.queue, 1, &shared, 0, nullptr, &released.handle));
  released.wait();
  CHECK(all_equal(results, 8));
}

SCENARIO(gl_buffer_released_while_another_queue_writes, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem shared = clCreateFromGLBuffer(cl.context, CL_MEM_READ_WRITE, 1, nullptr);
  CHECK_CL(clEnqueueAcquireGLObjects(cl.queue, 1, &shared, NO_EVENTS));
  cl.finish();
  cl.start_fill(shared, 1, {.on = other});
  clEnqueueReleaseGLObjects(cl.queue, 1, &shared, NO_EVENTS);  // warning: command-race
  cl.finish();
  cl.finish(other);
}

SCENARIO(unknown_commands_follow_pending_maps, extended) {
  int* results = heap_ints(0);
  for (cl_mem buffer : {cl.buffer(0), cl.buffer_over(heap_ints(0))}) {
    for (int round = 1; round <= 150; ++round) {  // into a pause of sampling, where the checker holds nothing back
      cl.start_fill(buffer, round);
      int* source = cl.start_map(buffer, CL_MAP_READ);
      CHECK_CL(copy(cl, cl.queue, CL_FALSE, source, results));
      cl.start_unmap(buffer, source);
      cl.finish();
      CHECK(all_equal(results, round));
    }
  }
}
