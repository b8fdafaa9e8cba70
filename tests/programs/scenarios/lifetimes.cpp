// References, leaks, first contents and rejected calls.
#include <initializer_list>

#include "support/scenario.h"

SCENARIO(blank_buffer_copied) {
  cl.start_copy(cl.blank_buffer(), cl.buffer(0));  // warning: uninitialized-read
}

SCENARIO(sub_buffer_of_blank_buffer_read) {
  cl.read(cl.sub_buffer(cl.blank_buffer(), 0, kPage), heap_ints(0), {.bytes = kPage});  // warning: uninitialized-read
}

SCENARIO(every_kind_of_first_write_counts) {
  cl_mem mapped = cl.blank_buffer();
  int* ints = cl.map(mapped, CL_MAP_WRITE_INVALIDATE_REGION);
  set_all(ints, 1);
  cl.start_unmap(mapped, ints);
  CHECK(cl.holds(mapped, 1));

  cl_mem computed = cl.blank_buffer();
  cl.launch(cl.kernel(Kernel::set_to_nine, computed));
  CHECK(cl.holds(computed, 9));

  cl_mem parent = cl.blank_buffer();
  cl.start_fill(cl.sub_buffer(parent, 0, kPage), 2, {.bytes = kPage});
  cl.read(parent, ints = heap_ints(0));  // note: partly-unwritten-download, says "bytes 4096 to 262144"
  CHECK(all_equal(ints, 2, kPage / sizeof(int)));
}

SCENARIO(blank_buffer_as_pointer_argument) {
  cl_mem output = cl.buffer(0);
  cl.launch(cl.kernel(Kernel::twice, cl.blank_buffer(), output));
  cl.start_fill(output, 1);
  CHECK(cl.holds(output, 1));
}

SCENARIO(buffer_released_twice, may_crash) {
  cl_mem buffer = cl.buffer(1);
  cl.sub_buffer(buffer, 0, kPage);
  CHECK_CL(clReleaseMemObject(buffer));
  clReleaseMemObject(buffer);  // error: released-object-use
}

SCENARIO(released_buffer_set_as_argument, may_crash) {
  cl_kernel increment = cl.kernel(Kernel::increment);
  cl_mem buffer = cl.buffer(1);
  cl.sub_buffer(buffer, 0, kPage);
  CHECK_CL(clReleaseMemObject(buffer));
  clSetKernelArg(increment, 0, sizeof buffer, &buffer);  // error: released-object-use
}

SCENARIO(launch_with_released_argument, may_crash) {
  cl_mem buffer = cl.buffer(1);
  cl.sub_buffer(buffer, 0, kPage);
  cl_kernel increment = cl.kernel(Kernel::increment, buffer);
  CHECK_CL(clReleaseMemObject(buffer));
  const size_t items = 16;
  // Intel's runtime refuses it, and others do not.
  clEnqueueNDRangeKernel(cl.queue, increment, 1, nullptr, &items, &items, NO_EVENTS);  // error: released-object-use
}

SCENARIO(released_event_in_wait_list, may_crash) {
  Gate gate(cl);
  cl_event marked = nullptr;
  CHECK_CL(clEnqueueMarkerWithWaitList(cl.queue, 1, &gate.handle, &marked));
  CHECK_CL(clReleaseEvent(marked));
  clEnqueueBarrierWithWaitList(cl.queue, 1, &marked, nullptr);  // error: released-object-use
  gate.open();
}

SCENARIO(released_queue_flushed, may_crash) {
  cl_command_queue brief = cl.new_queue();
  Event keeps_queue_alive;
  cl.marker({.on = brief, .done = &keeps_queue_alive});
  keeps_queue_alive.wait();
  CHECK_CL(clReleaseCommandQueue(brief));
  clFlush(brief);  // error: released-object-use
}

SCENARIO(released_argument_is_replaced_before_the_launch) {
  cl_mem first = cl.buffer(1);
  cl_kernel increment = cl.kernel(Kernel::increment, first);
  cl.launch(increment);
  CHECK_CL(clReleaseMemObject(first));
  cl_mem second = cl.buffer(5);
  CHECK_CL(clSetKernelArg(increment, 0, sizeof second, &second));
  cl.launch(increment);
  CHECK(cl.holds(second, 6));
}

SCENARIO(sub_buffer_outlives_its_parents_handle) {
  cl_mem parent = cl.buffer(1);
  cl_mem tail = cl.sub_buffer(parent, kHalf, kHalf);
  CHECK_CL(clReleaseMemObject(parent));
  int* mapped = cl.map(tail, CL_MAP_READ, {.bytes = kHalf});
  CHECK(all_equal(mapped, 1, kMiddle));
  cl.start_unmap(tail, mapped);
  CHECK_CL(clReleaseMemObject(tail));
}

SCENARIO(parent_is_retained_again_through_a_query) {
  cl_mem parent = cl.buffer(1);
  cl_mem head = cl.sub_buffer(parent, 0, kPage);
  CHECK_CL(clReleaseMemObject(parent));
  CHECK_CL(clGetMemObjectInfo(head, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, nullptr));
  CHECK_CL(clRetainMemObject(parent));
  CHECK(cl.holds(parent, 1));
  CHECK_CL(clReleaseMemObject(parent));
}

SCENARIO(callback_queries_the_event_that_the_program_released, pocl_only) {
  Gate gate(cl);
  cl_event marked = nullptr;
  CHECK_CL(clEnqueueMarkerWithWaitList(cl.queue, 1, &gate.handle, &marked));
  const Callback inspector(marked, [marked] {
    cl_command_type type = 0;
    CHECK_CL(clGetEventInfo(marked, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr));
    CHECK(type == CL_COMMAND_MARKER);
  });
  CHECK_CL(clReleaseEvent(marked));
  gate.open();
  cl.finish();
}

SCENARIO(handles_are_recycled) {
  for (int round = 0; round < 300; ++round) {
    cl_mem buffer = cl.blank_buffer(64);
    Event filled;
    cl.start_fill(buffer, round, {.bytes = 64, .done = &filled});
    CHECK_CL(clRetainEvent(filled));
    CHECK_CL(clReleaseEvent(filled));
    CHECK(cl.holds(buffer, round, 0, 64));
    CHECK_CL(clReleaseMemObject(buffer));
  }
}

SCENARIO(a_few_events_leak) {
  cl_event leaked = nullptr;
  for (int i = 0; i < 5; ++i) clEnqueueMarkerWithWaitList(cl.queue, 0, nullptr, &leaked);  // note: event-leak
}

SCENARIO(retained_events_leak) {
  for (int i = 0; i < 250; ++i) {
    Event marked;
    cl.marker({.done = &marked});  // warning: event-leak
    CHECK_CL(clRetainEvent(marked));
  }
}

SCENARIO(maps_leak) {
  cl_mem buffer = cl.buffer(1);
  for (size_t i = 0; i < 250; ++i) cl.map(buffer, CL_MAP_READ, {.offset = 4 * i, .bytes = 4});  // warning: memory-leak
}

SCENARIO(sub_buffers_leak) {
  cl_mem buffer = cl.buffer(1);
  for (int i = 0; i < 250; ++i) cl.sub_buffer(buffer, 0, 64);  // warning: memory-leak
}

SCENARIO(a_hundred_buffers_live_until_exit) {
  for (int i = 0; i < 100; ++i) CHECK(cl.holds(cl.buffer(i, 64), i, 0, 64));
}

SCENARIO(unset_user_event_without_waiters_is_dropped) {
  { const Gate unused(cl); }
  CHECK(cl.holds(cl.buffer(1), 1));
}

SCENARIO(second_reference_sets_the_user_event) {
  cl_mem buffer = cl.buffer(0);
  Gate gate(cl);
  CHECK_CL(clRetainEvent(gate));
  cl.start_fill(buffer, 1, {.after = gate});
  CHECK_CL(clReleaseEvent(gate));
  gate.open();
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(awaited_user_event_is_dropped) {
  cl_event gate = clCreateUserEvent(cl.context, nullptr);
  cl.start_fill(cl.buffer(0), 1, {.on = cl.new_queue(), .after = gate});
  CHECK_CL(clReleaseEvent(gate));  // error: user-event-never-set
}

SCENARIO(rejected_read_leaves_its_destination_alone) {
  int* results = heap_ints(7);
  cl_mem from = cl.buffer(1);
  clEnqueueReadBuffer(cl.queue, from, CL_FALSE, 4, kBytes, results, NO_EVENTS);  // note: call-failed, says "CL_INVALID"
  CHECK(all_equal(results, 7));
  std::free(results);
}

SCENARIO(rejected_fill_is_in_no_race) {
  cl_mem buffer = cl.buffer(0);
  const int value = 2;
  cl.start_fill(buffer, 1);
  clEnqueueFillBuffer(cl.new_queue(), buffer, &value, 3, 0, kBytes, NO_EVENTS);  // note: call-failed
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(rejected_map_maps_nothing) {
  cl_mem hidden = cl.buffer(0, kBytes, CL_MEM_HOST_NO_ACCESS);
  CHECK(!clEnqueueMapBuffer(cl.queue, hidden, CL_TRUE, CL_MAP_WRITE, 0, 64, NO_EVENTS, nullptr));  // note: call-failed
  cl.start_fill(hidden, 1);
  CHECK_CL(clReleaseMemObject(hidden));
}

SCENARIO(rejected_blocking_call_is_no_wait) {
  cl_mem buffer = cl.buffer(1);
  int* results = heap_ints(0);
  int beyond = 0;
  cl.start_read(buffer, results);
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, kBytes, 4, &beyond, NO_EVENTS);  // note: call-failed
  use(results[kMiddle]);                                                          // error: read-not-ready
}

SCENARIO(rejected_unmap_leaves_the_map_alive) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, 1, nullptr, nullptr);  // note: call-failed
  set_all(mapped, 2);
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 2));
}

[[gnu::noinline]] static void upload_from_a_frame(const Device& cl) {
  int source[256] = {};
  // in stage_ends_under_its_write, below, error: host-memory-freed
  cl.start_write(cl.buffer(0), source, {.bytes = sizeof source});
}

static void uploading_stage(const Device& cl) {
  volatile char scratch[256 << 10];
  scratch[0] = 0;
  upload_from_a_frame(cl);
  scratch[1] = scratch[0];
}

static void waiting_stage(const Device& cl) { CHECK_CL(clFinish(cl.queue)); }

[[gnu::noipa]] static void run_stages(const Device& cl, std::initializer_list<void (*)(const Device&)> stages) {
  for (const auto stage : stages) stage(cl);
}

// The next stage has the same return address, and never reaches down to the frame that has ended.
SCENARIO(stage_ends_under_its_write) { run_stages(cl, {uploading_stage, waiting_stage}); }
