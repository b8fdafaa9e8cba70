// The program's code on the driver's threads: event and destructor callbacks, and native kernels.
#include "support/scenario.h"

namespace {

void CL_CALLBACK add_one_to_all(void* arguments) {
  int* ints = *static_cast<int**>(arguments);
  for (size_t i = 0; i < kCount; ++i) ++ints[i];
}

struct Storage {
  int* host;
  Latch freed;
};

void CL_CALLBACK free_storage(cl_mem, void* data) {
  auto* storage = static_cast<Storage*>(data);
  std::free(storage->host);
  storage->freed.set();
}

}  // namespace

SCENARIO(callback_sees_its_read_and_earlier_ones, anywhere) {
  int* a = host_ints(cl, 0);
  int* b = host_ints(cl, 0);
  Gate gate(cl);
  Event done;
  cl.start_read(cl.buffer(1), a, {.after = gate});
  cl.start_read(cl.buffer(2), b, {.done = &done});
  const Callback consumer(done, [&] { CHECK(all_equal(a, 1) && all_equal(b, 2)); });
  gate.open();
  CHECK_CL(clFlush(cl.queue));
  consumer.wait();
  set_all(a, 3);
  set_all(b, 3);
}

SCENARIO(callback_registered_after_completion) {
  int* results = heap_ints(0);
  Event done;
  cl.start_read(cl.buffer(1), results, {.done = &done});
  cl.dawdle();
  const Callback consumer(done, [&] { CHECK(all_equal(results, 1)); });
}

SCENARIO(callback_uses_a_map_and_unmaps_it, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  Gate gate(cl);
  Event ready;
  int* mapped = cl.start_map(buffer, kReadWrite, {.after = gate, .done = &ready});
  const Callback worker(ready, [&] {
    CHECK(all_equal(mapped, 1));
    set_all(mapped, 2);
    cl.start_unmap(buffer, mapped);
    CHECK_CL(clFlush(cl.queue));
  });
  gate.open();
  CHECK_CL(clFlush(cl.queue));
  worker.wait();
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(callback_opens_the_gate_of_another_queue) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  Gate relay(cl);
  Event filled;
  cl.start_read(buffer, results, {.on = other, .after = relay});
  cl.start_fill(buffer, 1, {.done = &filled});
  const Callback opener(filled, [&] { relay.open(); });
  CHECK_CL(clFlush(cl.queue));
  cl.finish(other);
  CHECK(all_equal(results, 1));
}

SCENARIO(callback_frees_the_source_of_its_write) {
  cl_mem buffer = cl.buffer(0);
  int* frame = heap_ints(1);
  Event done;
  cl.start_write(buffer, frame, {.done = &done});
  const Callback cleaner(done, [&] { std::free(frame); });
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(callback_runs_while_the_host_finishes) {
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  for (int round = 0; round < 100; ++round) {
    Event done;
    cl.start_fill(buffer, round);
    cl.start_read(buffer, results, {.done = &done});
    const Callback consumer(done, [&] { CHECK(results[kMiddle] == round); });
    cl.finish();
    CHECK(results[kMiddle] == round);
  }
}

SCENARIO(callback_touches_a_later_read) {
  int* later = heap_ints(0);
  Gate gate(cl);
  Event first;
  cl.start_read(cl.buffer(1), heap_ints(0), {.after = gate, .done = &first});
  cl.start_read(cl.buffer(2), later);
  const Callback consumer(first, [&] {
    use(later[kMiddle]);  // error: read-not-ready
  });
  gate.open();
  CHECK_CL(clFlush(cl.queue));
}

SCENARIO(running_callback_is_no_completion, pocl_only) {
  int* results = heap_ints(0);
  Gate gate(cl);
  Event done;
  cl.start_read(cl.buffer(1), results, {.after = gate, .done = &done});
  const auto peek = [&] {
    use(results[kMiddle]);  // error: read-not-ready
  };
  const Callback consumer(done, peek, CL_RUNNING);
  gate.open();
  CHECK_CL(clFlush(cl.queue));
}

SCENARIO(callback_waits_for_a_finished_event) {
  Event earlier, later;
  cl.marker({.done = &earlier});
  earlier.wait();
  Gate gate(cl);
  cl.marker({.after = gate, .done = &later});
  const Callback waiter(later, [&] {
    earlier.wait();  // warning: blocking-in-callback
  });
  gate.open();
  CHECK_CL(clFlush(cl.queue));
}

SCENARIO(host_may_block_again_after_an_inline_callback) {
  Event done;
  cl.marker({.done = &done});
  done.wait();
  Callback(done, [] {}).wait();
  CHECK(cl.holds(cl.buffer(1), 1));
}

SCENARIO(writer_does_not_wait_for_callback_of_in_place_read) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  Gate gate(cl);
  Event fetched;
  cl.start_read(buffer, host, {.after = gate, .done = &fetched});
  const Callback consumer(fetched, [] {});
  cl.start_fill(buffer, 1);  // warning: host-ptr-race
  gate.open();
  cl.finish();
}

SCENARIO(callback_comes_after_a_later_writer_was_awaited) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  Gate late(cl);
  const Callback consumer(late, [&] { use(host[kMiddle]); });  // error: host-ptr-race
  cl.start_fill(buffer, 1);
  cl.finish();
  late.open();
}

SCENARIO(callback_is_set_after_the_writer_was_awaited) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  Gate late(cl);
  cl.start_fill(buffer, 1);
  cl.finish();
  const Callback consumer(late, [&] { use(host[kMiddle]); });  // error: host-ptr-stale-read
  late.open();
}

SCENARIO(writer_waits_for_callback_of_in_place_read) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  Gate consumed(cl);
  Event fetched;
  cl.start_fill(buffer, 1);
  cl.start_read(buffer, host, {.done = &fetched});
  const Callback consumer(fetched, [&] {
    CHECK(all_equal(host, 1));
    consumed.open();
  });
  CHECK_CL(clFlush(cl.queue));
  cl.start_fill(buffer, 2, {.after = consumed});
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(destructor_callback_frees_the_storage) {
  Storage storage = {heap_ints(0)};
  cl_mem buffer = cl.buffer_over(storage.host);
  CHECK_CL(clSetMemObjectDestructorCallback(buffer, free_storage, &storage));
  cl.start_fill(buffer, 1);
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK_CL(clFlush(cl.queue));
  storage.freed.wait();
}

SCENARIO(destructor_callback_is_not_delayed_by_watching) {
  Storage storage = {heap_ints(0)};
  cl_mem buffer = cl.buffer(1);
  CHECK_CL(clSetMemObjectDestructorCallback(buffer, free_storage, &storage));
  cl.start_unmap(buffer, cl.map(buffer, kReadWrite));
  cl.start_read(buffer, heap_ints(0));
  cl.finish();
  CHECK_CL(clReleaseMemObject(buffer));
  storage.freed.wait();
}

SCENARIO(native_kernel_works_between_a_read_and_a_write) {
  int* ints = heap_ints(0);
  cl_mem target = cl.buffer(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.after = gate});
  cl.start_native(add_one_to_all, ints);
  cl.start_write(target, ints);  // maybe note or warning: driver-hazard
  gate.open();
  CHECK(cl.holds(target, 2) && all_equal(ints, 2));
}

SCENARIO(native_kernel_writes_its_memory_objects, pocl_only) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  cl_mem argument = buffer;
  const void* place = &argument;
  CHECK_CL(clEnqueueNativeKernel(cl.queue, add_one_to_all, &argument, sizeof argument, 1, &buffer, &place, NO_EVENTS));
  CHECK(cl.holds(buffer, 2));
  cl.start_fill(buffer, 3, {.on = other});  // error or warning: command-race
  CHECK_CL(clEnqueueNativeKernel(cl.queue, add_one_to_all, &argument, sizeof argument, 1, &buffer, &place, NO_EVENTS));
  cl.finish(other);
}
