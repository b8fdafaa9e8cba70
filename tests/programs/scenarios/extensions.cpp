// Extensions that the CPU drivers lack. The layer in ../loaders/extending_layer.cpp adds them beneath clsan.
#include "support/scenario.h"

namespace {

template <typename Function>
Function* find(const Device& cl, const char* name) {
  void* function = clGetExtensionFunctionAddressForPlatform(cl.platform, name);
  CHECK(function != nullptr);
  return reinterpret_cast<Function*>(function);
}

#define FIND(name) find<decltype(name)>(cl, #name)

class Semaphore {
 public:
  explicit Semaphore(const Device& device, cl_semaphore_properties_khr sharing = 0) : cl(device) {
    const cl_semaphore_properties_khr properties[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, sharing, 1,
                                                      0};
    handle_ = FIND(clCreateSemaphoreWithPropertiesKHR)(cl.context, properties, nullptr);
  }
  ~Semaphore() { CHECK_CL(FIND(clReleaseSemaphoreKHR)(handle_)); }

  void signal(cl_command_queue on) const {
    CHECK_CL(FIND(clEnqueueSignalSemaphoresKHR)(on, 1, &handle_, nullptr, NO_EVENTS));
    CHECK_CL(clFlush(on));
  }
  void wait(cl_command_queue on) const {
    CHECK_CL(FIND(clEnqueueWaitSemaphoresKHR)(on, 1, &handle_, nullptr, NO_EVENTS));
  }

 private:
  const Device& cl;
  cl_semaphore_khr handle_;
};

cl_command_queue khr_queue(const Device& cl, cl_command_queue_properties flags) {
  const cl_queue_properties_khr properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
  return FIND(clCreateCommandQueueWithPropertiesKHR)(cl.context, cl.device, properties, nullptr);
}

cl_mem nv_buffer(const Device& cl, cl_mem_flags flags, void* host) {
  using Create = cl_mem(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  return find<Create>(cl, "clCreateBufferNV")(cl.context, flags, 0, kBytes, host, nullptr);
}

}  // namespace

SCENARIO(semaphore_orders_two_queues, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  const Semaphore filled(cl);
  int* early = heap_ints(0);
  for (int round = 1; round <= 3; ++round) {
    cl.start_fill(buffer, round, {.on = other});
    cl.start_read(buffer, early, {.on = other});
    filled.signal(other);
    filled.wait(cl.queue);
    CHECK(cl.holds(buffer, round) && all_equal(early, round));
  }
}

SCENARIO(semaphore_signalled_before_the_producer, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  const Semaphore filled(cl);
  filled.signal(other);
  cl.start_fill(buffer, 1, {.on = other});
  filled.wait(cl.queue);
  cl.read(buffer, heap_ints(0));  // error: command-race
  cl.finish(other);
}

SCENARIO(semaphore_wait_is_no_host_wait, extended) {
  cl_command_queue other = cl.new_queue();
  const Semaphore fetched(cl);
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results, {.on = other});
  fetched.signal(other);
  fetched.wait(cl.queue);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(imported_semaphore_tells_the_host_of_earlier_commands, extended) {
  const Semaphore fetched(cl, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR);
  cl_mem buffer = cl.buffer(1);
  int* results = heap_ints(0);
  cl.start_read(buffer, results);
  fetched.signal(cl.queue);
  cl.dawdle();  // stands for the other API's wait
  use(results[kMiddle]);
  cl.finish();
  cl.start_read(buffer, results);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(khr_queue_is_in_order, extended) {
  cl_command_queue queue = khr_queue(cl, 0);
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  cl.start_fill(buffer, 1, {.on = queue});
  cl.read(buffer, results, {.on = queue});
  CHECK(all_equal(results, 1));
  CHECK_CL(clReleaseCommandQueue(queue));
}

SCENARIO(khr_queue_is_out_of_order, extended) {
  cl_command_queue queue = khr_queue(cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 1, {.on = queue});
  cl.read(buffer, heap_ints(0), {.on = queue});  // error: command-race
  cl.finish(queue);
}

SCENARIO(nv_buffer_mapped_properly, extended) {
  cl_mem buffer = nv_buffer(cl, CL_MEM_READ_WRITE, nullptr);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  set_all(mapped, 2);
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 2));
  CHECK_CL(clReleaseMemObject(buffer));
}

SCENARIO(nv_buffer_loaded_after_unmap, extended) {
  cl_mem buffer = nv_buffer(cl, CL_MEM_COPY_HOST_PTR, heap_ints(1));
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  use(mapped[kMiddle]);  // error: use-after-unmap
}

SCENARIO(blocking_usm_copy_covers_earlier_commands, extended) {
  int* results = heap_ints(0);
  int scratch = 0;
  const int one = 1;
  cl.start_read(cl.buffer(1), results);
  CHECK_CL(FIND(clEnqueueMemcpyINTEL)(cl.queue, CL_TRUE, &scratch, &one, sizeof one, NO_EVENTS));
  CHECK(all_equal(results, 1) && scratch == 1);
}

SCENARIO(usm_copy_links_two_queues, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Event copied;
  cl.start_fill(buffer, 1, {.on = other});
  CHECK_CL(FIND(clEnqueueMemcpyINTEL)(other, CL_FALSE, heap_ints(0), heap_ints(1), 64, 0, nullptr, &copied.handle));
  CHECK_CL(clFlush(other));
  cl.barrier({.after = copied});
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(usm_copy_takes_its_data_from_a_pending_read, extended) {
  int* relay = heap_ints(0);
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), relay);
  CHECK_CL(FIND(clEnqueueMemcpyINTEL)(cl.queue, CL_FALSE, results, relay, kBytes, NO_EVENTS));
  cl.finish();
  CHECK(all_equal(results, 1));
}

static cl_command_queue thread_local_queue(const Device& cl) {
  cl_command_queue local =
      clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL, nullptr);
  require(local != nullptr, "thread-local queues");
  return local;
}

SCENARIO(commands_of_a_thread_local_queue_end_with_their_calls) {
  cl_command_queue local = thread_local_queue(cl);
  cl_mem first = cl.buffer(0);
  cl_mem second = cl.buffer(0);
  int* results = heap_ints(0);
  Event filled;
  cl.start_fill(first, 1, {.done = &filled});
  CHECK_CL(clFlush(cl.queue));
  cl.start_read(first, results, {.on = local, .after = filled});
  cl.start_write(second, results, {.on = local});
  CHECK(all_equal(results, 1));
  cl.launch(cl.kernel(Kernel::increment, second), {.on = local});
  int* mapped = cl.start_map(second, kReadWrite, {.on = local});
  CHECK(all_equal(mapped, 2));
  set_all(mapped, 3);
  cl.start_unmap(second, mapped, {.on = local});
  CHECK(cl.holds(second, 3));
}

SCENARIO(marker_of_a_thread_local_queue_ends_before_its_wait_list) {
  cl_command_queue local = thread_local_queue(cl);
  int* results = heap_ints(0);
  const Gate gate(cl);
  Event read;
  cl.start_read(cl.buffer(1), results, {.after = gate, .done = &read});
  CHECK_CL(clFlush(cl.queue));
  cl.marker({.on = local, .after = read});
  gate.open();
  read.wait();
  CHECK(all_equal(results, 1));
}
