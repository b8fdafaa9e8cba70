// Each edge that orders two commands, or a command and the host, and its nearest miss.
#include "support/scenario.h"

SCENARIO(fills_of_one_buffer_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1);
  cl.dawdle();
  cl.start_fill(buffer, 2, {.on = other});  // error: command-race
  cl.finish(other);
}

SCENARIO(fill_overtakes_a_reader) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_copy(buffer, cl.buffer(0));
  cl.start_fill(buffer, 2, {.on = other, .offset = kBytes - 4, .bytes = 4});  // error: command-race
  cl.finish(other);
}

SCENARIO(kernels_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  cl_kernel increment = cl.kernel(Kernel::increment, cl.buffer(0));
  cl.launch(increment);
  cl.launch(increment, {.on = other});  // warning: command-race
  cl.finish(other);
}

SCENARIO(cloned_kernel_keeps_its_arguments, pocl_only) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1);
  cl_kernel clone = clCloneKernel(cl.kernel(Kernel::increment, buffer), nullptr);
  cl.launch(clone, {.on = other});  // error or warning: command-race
  cl.finish(other);
}

SCENARIO(sub_buffer_races_with_its_parent) {
  cl_command_queue other = cl.new_queue();
  cl_mem parent = cl.buffer(0);
  cl.start_fill(cl.sub_buffer(parent, kHalf, kPage), 1, {.bytes = kPage});
  cl.read(parent, heap_ints(0), {.on = other});  // error: command-race
}

SCENARIO(overlapping_siblings_race) {
  cl_command_queue other = cl.new_queue();
  cl_mem parent = cl.buffer(0);
  cl.start_fill(cl.sub_buffer(parent, 0, kHalf), 1, {.bytes = kHalf});
  cl.start_fill(cl.sub_buffer(parent, kPage, kHalf), 2, {.on = other, .bytes = kHalf});  // error: command-race
  cl.finish(other);
}

SCENARIO(map_overtakes_a_fill) {
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1);
  cl.map(buffer, CL_MAP_READ, {.on = cl.new_queue()});  // error: command-race or command-on-mapped
}

SCENARIO(migration_overtakes_a_fill, pocl_only) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1);
  clEnqueueMigrateMemObjects(other, 1, &buffer, 0, NO_EVENTS);  // error or warning: command-race
  cl.finish(other);
}

SCENARIO(migration_in_order, pocl_only) {
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1);
  CHECK_CL(clEnqueueMigrateMemObjects(cl.queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(threads_fill_one_buffer_on_their_own_queues) {
  cl_mem buffer = cl.buffer(0);
  cl_command_queue other = cl.new_queue();
  on_another_thread([&] { cl.start_fill(buffer, 1, {.on = other}); });
  cl.start_fill(buffer, 2);  // error: command-race
  cl.finish(other);
}

SCENARIO(readers_need_no_order) {
  cl_command_queue other = cl.new_queue();
  cl_mem input = cl.buffer(2);
  cl_mem outputs[] = {cl.buffer(0), cl.buffer(0), cl.buffer(0)};
  cl.launch(cl.kernel(Kernel::twice, input, outputs[0]));
  cl.launch(cl.kernel(Kernel::twice_not_const, input, outputs[1]), {.on = other});
  cl.start_copy(input, outputs[2], {.on = other});
  cl.finish(other);
  CHECK(cl.holds(outputs[0], 4) && cl.holds(outputs[1], 4) && cl.holds(outputs[2], 2));
}

SCENARIO(kernel_from_a_binary_is_not_presumed_to_write, pocl_only) {
  cl_program built = cl.build(Kernel::twice);
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  const auto* binary = new unsigned char[size];
  CHECK_CL(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, nullptr));
  cl_program loaded = clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &binary, nullptr, nullptr);
  CHECK_CL(clBuildProgram(loaded, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel twice = clCreateKernel(loaded, "run", nullptr);
  cl_mem input = cl.buffer(2);
  cl_mem output = cl.blank_buffer();
  CHECK_CL(clSetKernelArg(twice, 0, sizeof input, &input));
  CHECK_CL(clSetKernelArg(twice, 1, sizeof output, &output));
  cl.launch(twice);
  cl.read(input, heap_ints(0), {.on = cl.new_queue()});
  CHECK(cl.holds(output, 4));
}

SCENARIO(disjoint_bytes_need_no_order) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1, {.bytes = 100});
  cl.start_fill(buffer, 2, {.on = other, .offset = 100, .bytes = 100});
  cl.finish(other);
  CHECK(cl.holds(buffer, 1, 0, 100) && cl.holds(buffer, 2, 100, 100));
}

SCENARIO(order_passes_through_three_queues) {
  cl_command_queue second = cl.new_queue();
  cl_command_queue third = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* early = heap_ints(0);
  Event first_done, second_done;
  cl.start_fill(buffer, 1);
  cl.start_read(buffer, early);
  cl.marker({.done = &first_done});
  cl.start_fill(cl.buffer(0), 0, {.on = second, .after = first_done});
  cl.marker({.on = second, .done = &second_done});
  cl.start_fill(buffer, 2, {.on = third, .after = second_done});
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(clFlush(second));
  cl.finish(third);
  CHECK(all_equal(early, 1) && cl.holds(buffer, 2));
}

SCENARIO(event_covers_nothing_enqueued_after_it) {
  cl_mem buffer = cl.buffer(0);
  Event before;
  cl.marker({.done = &before});
  cl.start_fill(buffer, 1);
  CHECK_CL(clFlush(cl.queue));
  cl.read(buffer, heap_ints(0), {.on = cl.new_queue(), .after = before});  // error: command-race
}

SCENARIO(waits_on_the_host_order_queues) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Event filled;
  cl.start_fill(buffer, 1, {.done = &filled});
  filled.wait();
  cl.start_fill(buffer, 2, {.on = other});
  cl.finish(other);
  cl.write(buffer, heap_ints(3));
  cl.start_fill(buffer, 4, {.on = other});
  cl.map(cl.buffer(0), CL_MAP_READ, {.on = other});
  CHECK(cl.holds(buffer, 4));
}

SCENARIO(blocking_write_covers_earlier_reads) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  cl.write(cl.buffer(0), heap_ints(2));
  CHECK(all_equal(results, 1));
}

// On Intel's runtime, these two writes return before they have run.
SCENARIO(blocking_write_behind_a_user_event_flushes_its_queue) {
  cl_mem buffer = cl.buffer(0);
  cl_command_queue other = cl.new_queue();
  Event written;
  {
    const Gate gate(cl);
    cl.start_write(cl.buffer(0), heap_ints(1), {.after = gate});
    const Thread opener([&] {
      usleep(100'000);
      gate.open();
    });
    cl.write(buffer, heap_ints(2), {.bytes = 64, .done = &written});
  }
  int* results = heap_ints(0);
  cl.read(buffer, results, {.on = other, .after = written});
  CHECK(results[0] == 2);
}

SCENARIO(blocking_write_follows_a_busy_callback, same_output) {
  static Latch began, ended;
  static bool has_returned = false;
  cl.blank_buffer(4 << 20);  // gets shared storage
  cl_mem buffer = cl.buffer(0);
  const auto wait_for_return = [](cl_event, cl_int, void*) {
    began.set();
    for (int tries = 0; tries < 100 && !__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE); ++tries) usleep(10'000);
    std::puts(__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE) ? "the write returned" : "the write waited");
    ended.set();
  };
  const Gate gate(cl);
  Event filled;
  cl.start_fill(buffer, 1, {.after = gate, .done = &filled});
  CHECK_CL(clSetEventCallback(filled, CL_COMPLETE, wait_for_return, nullptr));
  CHECK_CL(clFlush(cl.queue));
  gate.open();
  began.wait();
  cl.write(buffer, heap_ints(2), {.bytes = 64});
  __atomic_store_n(&has_returned, true, __ATOMIC_RELEASE);
  ended.wait();
  CHECK(cl.holds(buffer, 2, 0, 64));
}

SCENARIO(one_wait_for_events_of_two_queues) {
  int* a = heap_ints(0);
  int* b = heap_ints(0);
  Event first, second;
  cl.start_read(cl.buffer(1), a, {.done = &first});
  cl.start_read(cl.buffer(2), b, {.on = cl.new_queue(), .done = &second});
  const cl_event both[] = {first, second};
  CHECK_CL(clWaitForEvents(2, both));
  CHECK(all_equal(a, 1) && all_equal(b, 2));
}

SCENARIO(event_listed_twice) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  Event filled, fetched;
  cl.start_fill(buffer, 1, {.done = &filled});
  CHECK_CL(clFlush(cl.queue));
  const cl_event list[] = {filled, filled};
  CHECK_CL(clEnqueueReadBuffer(other, buffer, CL_FALSE, 0, kBytes, results, 2, list, &fetched.handle));
  fetched.wait();
  CHECK(all_equal(results, 1));
}

SCENARIO(releasing_the_queue_is_no_wait) {
  cl_command_queue brief = cl.new_queue();
  int* results = heap_ints(0);
  Event done;
  cl.start_read(cl.buffer(1), results, {.on = brief, .done = &done});
  cl.dawdle(brief);
  CHECK_CL(clReleaseCommandQueue(brief));
  use(results[kMiddle]);  // error: read-not-ready
  done.wait();
}

SCENARIO(out_of_order_queue_orders_nothing) {
  cl_command_queue unordered = cl.out_of_order_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1, {.on = unordered});
  cl.start_copy(buffer, cl.buffer(0), {.on = unordered});  // error: command-race
  cl.finish(unordered);
}

SCENARIO(blocking_call_covers_nothing_out_of_order) {
  cl_command_queue unordered = cl.out_of_order_queue();
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results, {.on = unordered});
  cl.read(cl.buffer(2), heap_ints(0), {.on = unordered});
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish(unordered);
}

SCENARIO(empty_barriers_order_everything) {
  cl_command_queue unordered = cl.out_of_order_queue();
  cl_mem a = cl.buffer(0);
  cl_mem b = cl.buffer(0);
  int* results = heap_ints(0);
  cl.start_fill(a, 1, {.on = unordered});
  cl.barrier({.on = unordered});
  cl.start_copy(a, b, {.on = unordered});
  CHECK_CL(clEnqueueBarrier(unordered));
  cl.read(b, results, {.on = unordered});
  CHECK(all_equal(results, 1));
}

SCENARIO(barrier_is_no_wait) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  cl.barrier({});
  use(results[kMiddle]);  // error: read-not-ready
}

SCENARIO(barrier_with_a_list_orders_the_listed) {
  cl_command_queue unordered = cl.out_of_order_queue();
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  Event filled;
  cl.start_fill(buffer, 1, {.on = unordered, .done = &filled});
  cl.barrier({.on = unordered, .after = filled});
  cl.read(buffer, results, {.on = unordered});
  CHECK(all_equal(results, 1));
}

SCENARIO(barrier_with_a_list_omits_the_unlisted) {
  cl_command_queue unordered = cl.out_of_order_queue();
  cl_mem buffer = cl.buffer(0);
  Event listed;
  cl.start_fill(buffer, 1, {.on = unordered});
  cl.start_fill(cl.buffer(0), 1, {.on = unordered, .done = &listed});
  cl.barrier({.on = unordered, .after = listed});
  cl.read(buffer, heap_ints(0), {.on = unordered});  // error: command-race
  cl.finish(unordered);
}

SCENARIO(empty_markers_gather_all_earlier_commands) {
  cl_command_queue unordered = cl.out_of_order_queue();
  int* a = heap_ints(0);
  int* b = heap_ints(0);
  Event first, second;
  cl.start_read(cl.buffer(1), a, {.on = unordered});
  cl.marker({.on = unordered, .done = &first});
  cl.start_read(cl.buffer(2), b, {.on = unordered});
  CHECK_CL(clEnqueueMarker(unordered, &second.handle));
  first.wait();
  CHECK(all_equal(a, 1));
  second.wait();
  CHECK(all_equal(b, 2));
}

SCENARIO(marker_holds_nothing_back) {
  cl_command_queue unordered = cl.out_of_order_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1, {.on = unordered});
  cl.marker({.on = unordered});
  cl.start_fill(buffer, 2, {.on = unordered});  // error: command-race
  cl.finish(unordered);
}

SCENARIO(marker_with_a_list_omits_the_unlisted) {
  cl_command_queue unordered = cl.out_of_order_queue();
  int* results = heap_ints(0);
  Event listed, marked;
  cl.start_read(cl.buffer(1), results, {.on = unordered});
  cl.start_fill(cl.buffer(0), 1, {.on = unordered, .done = &listed});
  cl.marker({.on = unordered, .after = listed, .done = &marked});
  marked.wait();
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish(unordered);
}

SCENARIO(gate_carries_what_its_opener_waited_for) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  Gate filled(cl);
  cl.start_read(buffer, results, {.on = other, .after = filled});
  cl.start_fill(buffer, 1);
  cl.finish();
  filled.open();
  cl.finish(other);
  CHECK(all_equal(results, 1));
}

SCENARIO(gate_holds_back_the_rest_of_its_queue) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Gate gate(cl);
  cl.start_fill(buffer, 1);
  cl.marker({.on = other, .after = gate});
  cl.start_fill(buffer, 2, {.on = other});
  cl.finish();
  gate.open();
  cl.finish(other);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(two_gates_open_in_reverse) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Gate first(cl), second(cl);
  cl.start_fill(buffer, 1, {.after = first});
  cl.start_fill(buffer, 2, {.on = other, .after = second});
  second.open();
  cl.finish(other);
  first.open();
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(gate_opened_without_a_wait) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Gate filled(cl);
  cl.start_read(buffer, heap_ints(0), {.on = other, .after = filled});
  cl.start_fill(buffer, 1);  // error: command-race
  filled.open();
  cl.finish(other);
}

SCENARIO(one_gate_releases_two_writers) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Gate gate(cl);
  cl.start_fill(buffer, 1, {.after = gate});
  cl.start_fill(buffer, 2, {.on = other, .after = gate});  // error: command-race
  gate.open();
  cl.finish(other);
}

SCENARIO(another_thread_opens_the_gate_of_a_blocking_read) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  Gate filled(cl);
  const Thread producer([&] {
    usleep(20'000);
    cl.start_fill(buffer, 1, {.on = other});
    cl.finish(other);
    filled.open();
  });
  cl.read(buffer, results, {.after = filled});
  CHECK(all_equal(results, 1));
}

SCENARIO(cancelled_read_leaves_its_destination_alone, pocl_only) {
  cl_command_queue doomed = cl.new_queue();
  int* results = heap_ints(7);
  Gate gate(cl);
  Event done;
  cl.start_read(cl.buffer(1), results, {.on = doomed, .after = gate, .done = &done});
  gate.fail();
  CHECK(clWaitForEvents(1, &done.handle) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);  // maybe note: call-failed
  CHECK(all_equal(results, 7));
  std::free(results);
}

SCENARIO(cancelled_write_lets_go_of_its_source, pocl_only) {
  cl_command_queue doomed = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* frame = heap_ints(7);
  Gate gate(cl);
  Event done;
  cl.start_write(buffer, frame, {.on = doomed, .after = gate, .done = &done});
  gate.fail();
  CHECK(clWaitForEvents(1, &done.handle) != CL_SUCCESS);  // maybe note: call-failed
  set_all(frame, 8);
  cl.write(buffer, frame);
  CHECK(cl.holds(buffer, 8));
}

SCENARIO(polling_orders_later_commands_and_frees) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* frame = heap_ints(1);
  Event uploaded;
  cl.start_write(buffer, frame, {.on = other, .done = &uploaded});
  CHECK_CL(clFlush(other));
  uploaded.poll_until_complete();
  std::free(frame);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(polled_map_loaded) {
  cl_mem buffer = cl.buffer(1);
  Event ready;
  int* mapped = cl.start_map(buffer, CL_MAP_READ, {.done = &ready});
  CHECK_CL(clFlush(cl.queue));
  ready.poll_until_complete();
  CHECK(all_equal(mapped, 1));  // note: polled-not-waited
  cl.start_unmap(buffer, mapped);
}

SCENARIO(profiling_query_counts_as_a_poll, pocl_only) {
  cl_command_queue timed = clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  int* results = heap_ints(0);
  Event done;
  cl.start_read(cl.buffer(1), results, {.on = timed, .done = &done});
  CHECK_CL(clFlush(timed));
  cl_ulong end = 0;
  while (clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr) != CL_SUCCESS) usleep(100);
  CHECK(all_equal(results, 1));  // maybe note: polled-not-waited
}

SCENARIO(status_short_of_complete_proves_nothing) {
  int* results = heap_ints(0);
  Gate gate(cl);
  Event done;
  cl.start_read(cl.buffer(1), results, {.after = gate, .done = &done});
  cl_int status = CL_COMPLETE;
  CHECK_CL(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  CHECK(status > CL_COMPLETE);
  gate.open();
  cl.dawdle();
  use(results[kMiddle]);  // error: read-not-ready
}

SCENARIO(consumer_awaited_without_flushing_the_producer, pocl_only) {
  cl_mem buffer = cl.buffer(0);
  Event filled;
  cl.start_fill(buffer, 1, {.done = &filled});
  cl.read(buffer, heap_ints(0), {.on = cl.new_queue(), .after = filled});  // warning: missing-flush
}

SCENARIO(producer_flushed_before_its_command_was_enqueued, pocl_only) {
  Event filled, consumed;
  CHECK_CL(clFlush(cl.queue));
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});
  cl.marker({.on = cl.new_queue(), .after = filled, .done = &consumed});
  consumed.wait();  // warning: missing-flush
}

SCENARIO(releasing_the_producer_flushes_it, pocl_only) {
  cl_command_queue producer = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Event filled;
  cl.start_fill(buffer, 1, {.on = producer, .done = &filled});
  cl.barrier({.after = filled});
  CHECK_CL(clReleaseCommandQueue(producer));
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(data_crosses_contexts_through_the_host) {
  const Device second;
  int* relay = heap_ints(0);
  cl_mem target = second.buffer(0);
  cl.start_read(cl.buffer(1), relay);
  cl.finish();
  second.start_write(target, relay);
  CHECK(second.holds(target, 1));
}
