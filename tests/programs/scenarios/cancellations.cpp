// A user event that is set to an error cancels commands whose data clsan was to move.
#include "support/host_memory.h"
#include "support/scenario.h"

SCENARIO(destination_of_a_cancelled_read_keeps_later_stores) {
  int* results = heap_ints(1);
  Gate start(cl);
  Event read;
  cl.start_read(cl.buffer(2), results, {.after = start, .done = &read});
  start.fail();
  CHECK(clWaitForEvents(1, &read.handle) != CL_SUCCESS);
  set_all(results, 3);
  clFinish(cl.queue);
  CHECK(all_equal(results, 3));
}

SCENARIO(write_that_waits_for_the_data_of_a_cancelled_read_ends) {
  int* array = heap_ints(1);
  Gate start(cl);
  Event read;
  Event written;
  cl.start_read(cl.buffer(2), array, {.after = start, .done = &read});
  cl.start_write(cl.blank_buffer(), array, {.after = read, .done = &written});  // maybe note or warning: driver-hazard
  start.fail();
  // Drivers differ on whether the write fails too.
  clWaitForEvents(1, &written.handle);
  cl_int status = CL_QUEUED;
  CHECK_CL(clGetEventInfo(written, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  CHECK(status <= CL_COMPLETE);
}

SCENARIO(cancelled_unmap_ends) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  Gate filled(cl);
  Event unmapped;
  cl.start_unmap(buffer, mapped, {.after = filled, .done = &unmapped});
  filled.fail();
  CHECK(clWaitForEvents(1, &unmapped.handle) != CL_SUCCESS);
}

SCENARIO(map_follows_a_cancelled_command_with_a_second_gate) {
  cl_mem buffer = cl.buffer(7);
  const Gate gates[] = {Gate(cl), Gate(cl)};
  const cl_event waits[] = {gates[0], gates[1]};
  const int zero = 0;
  Event filled;
  CHECK_CL(clEnqueueFillBuffer(cl.queue, cl.buffer(1), &zero, sizeof zero, 0, kBytes, 2, waits, &filled.handle));
  gates[0].fail();
  CHECK(clWaitForEvents(1, &filled.handle) != CL_SUCCESS);
  // Drivers differ on whether the queue goes on.
  // below, maybe note: call-failed
  void* mapped = clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, CL_MAP_READ, 0, kBytes, NO_EVENTS, nullptr);
  CHECK(!mapped || all_equal(static_cast<int*>(mapped), 7));
  gates[1].open();
  if (mapped) cl.start_unmap(buffer, mapped);
  clFinish(cl.queue);
}
