// Intel's unified shared memory.
#include "support/extensions.h"
#include "support/kernels.h"
#include "support/scenario.h"

#define USM(name) LIKE(name, #name)

namespace {

constexpr const char* kUsm = "cl_intel_unified_shared_memory";

void start_fill(const Device& cl, int* to, int value, cl_command_queue on = nullptr) {
  CHECK_CL(USM(clEnqueueMemFillINTEL)(on ? on : cl.queue, to, &value, sizeof value, kBytes, NO_EVENTS));
}

int* on_device(const Device& cl, int value, size_t bytes = kBytes) {
  require_extension(cl, kUsm);
  void* block = USM(clDeviceMemAllocINTEL)(cl.context, cl.device, nullptr, bytes, 0, nullptr);
  CHECK_CL(USM(clEnqueueMemFillINTEL)(cl.queue, block, &value, sizeof value, bytes, NO_EVENTS));
  cl.finish();
  return static_cast<int*>(block);
}

int* on_host(const Device& cl) {
  require_extension(cl, kUsm);
  return static_cast<int*>(USM(clHostMemAllocINTEL)(cl.context, nullptr, kBytes, 0, nullptr));
}

int* shared(const Device& cl, int value) {
  require_extension(cl, kUsm);
  auto* block = static_cast<int*>(USM(clSharedMemAllocINTEL)(cl.context, cl.device, nullptr, kBytes, 0, nullptr));
  set_all(block, value);
  return block;
}

void copy(const Device& cl, const void* from, void* to, cl_bool blocking = CL_TRUE, size_t bytes = kBytes) {
  CHECK_CL(USM(clEnqueueMemcpyINTEL)(cl.queue, blocking, to, from, bytes, NO_EVENTS));
}

bool holds(const Device& cl, const int* block, int value) {
  int* results = heap_ints(0);
  copy(cl, block, results);
  return all_equal(results, value);
}

cl_kernel on(const Device& cl, cl_kernel kernel, const void* block) {
  CHECK_CL(USM(clSetKernelArgMemPointerINTEL)(kernel, 0, block));
  return kernel;
}

void allow(cl_kernel kernel, cl_kernel_exec_info kind) {
  const cl_bool yes = CL_TRUE;
  CHECK_CL(clSetKernelExecInfo(kernel, kind, sizeof yes, &yes));
}

constexpr Source kFollow{HERE, R"(
  kernel void run(global const ulong* link) {
    // in usm_is_reached_without_a_declaration, below, error: svm-not-declared
    ((global int*)*link)[get_global_id(0)] += 1;
  }
)"};

// It increments `target`, which is not its argument.
cl_kernel following(const Device& cl, int* target) {
  int* link = on_device(cl, 0, sizeof target);
  copy(cl, &target, link, CL_TRUE, sizeof target);
  return on(cl, kFollow.kernel(cl), link);
}

constexpr Source kStore{HERE, R"(
  kernel void run(global int* data, int at) {
    data[at] = 9;  // in kernel_runs_past_a_device_allocation, error: kernel-out-of-bounds
  }
)"};

void store_at(const Device& cl, int* block, int at) {
  cl_kernel kernel = on(cl, kStore.kernel(cl), block);
  CHECK_CL(clSetKernelArg(kernel, 1, sizeof at, &at));
  launch_group(cl, kernel);
  cl.finish();
}

}  // namespace

SCENARIO(device_allocation_loaded, also_extended) {
  const int* block = on_device(cl, 1);
  use(block[kMiddle]);  // error: device-memory-on-host
}

SCENARIO(device_allocation_copied_and_loaded, also_extended) {
  int* block = on_device(cl, 1);
  int* other = on_device(cl, 0);
  cl.launch(on(cl, cl.kernel(Kernel::increment), block));
  copy(cl, block, other, CL_FALSE);
  CHECK(holds(cl, other, 2));
  CHECK_CL(USM(clMemFreeINTEL)(cl.context, block));
}

SCENARIO(shared_and_host_allocations_loaded, also_extended) {
  int* block = shared(cl, 1);
  int* results = on_host(cl);
  CHECK_CL(USM(clEnqueueMigrateMemINTEL)(cl.queue, block, kBytes, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
  cl.launch(on(cl, cl.kernel(Kernel::increment), block));
  copy(cl, block, results, CL_FALSE);
  cl.finish();
  CHECK(all_equal(block, 2) && all_equal(results, 2));
}

SCENARIO(usm_copy_loaded_early, also_extended) {
  int* results = heap_ints(0);
  copy(cl, on_device(cl, 1), results, CL_FALSE);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(source_of_usm_copy_changed, also_extended) {
  int* source = heap_ints(1);
  copy(cl, source, on_device(cl, 0), CL_FALSE);  // error: write-source-modified
  set_all(source, 2);
  cl.finish();
}

SCENARIO(usm_copy_runs_past_its_allocation, also_extended) {
  const int* block = on_device(cl, 1, kBytes - 4);
  // below, error: host-buffer-overflow
  USM(clEnqueueMemcpyINTEL)(cl.queue, CL_TRUE, heap_ints(0), block, kBytes, NO_EVENTS);
}

// PoCL 7 lacks this function.
SCENARIO(memset_races_with_a_copy, extended) {
  int* block = on_device(cl, 1);
  cl_command_queue other = cl.new_queue();
  CHECK_CL(USM(clEnqueueMemsetINTEL)(other, block, 0, kBytes, NO_EVENTS));
  copy(cl, block, heap_ints(0));  // error: command-race
  cl.finish(other);
}

SCENARIO(hints_race_with_nothing, also_extended) {
  int* block = shared(cl, 1);
  cl_command_queue other = cl.new_queue();
  CHECK_CL(USM(clEnqueueMigrateMemINTEL)(other, block, kBytes, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
  USM(clEnqueueMemAdviseINTEL)(other, block, kBytes, 0, NO_EVENTS);  // maybe note: call-failed
  start_fill(cl, block, 2);
  CHECK(holds(cl, block, 2));
  cl.finish(other);
}

SCENARIO(usm_freed_under_a_fill, also_extended) {
  int* block = on_device(cl, 1);
  start_fill(cl, block, 2);
  cl.dawdle();
  USM(clMemFreeINTEL)(cl.context, block);  // error: svm-free-in-use
  cl.finish();
}

SCENARIO(blocking_free_is_a_wait, also_extended) {
  int* block = on_device(cl, 1);
  int* results = heap_ints(0);
  copy(cl, block, results, CL_FALSE);
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, block));
  CHECK(all_equal(results, 1));
}

SCENARIO(blocking_free_of_a_relay, also_extended) {
  int* relay = on_host(cl);
  int* block = on_device(cl, 0);
  copy(cl, on_device(cl, 1), relay, CL_FALSE);
  copy(cl, relay, block, CL_FALSE);
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, relay));
  CHECK(holds(cl, block, 1));
}

SCENARIO(buffer_over_usm_races_with_a_fill, also_extended) {
  int* block = shared(cl, 1);
  cl_mem buffer = cl.buffer_over(block);
  cl_command_queue other = cl.new_queue();
  start_fill(cl, block, 2, other);
  cl.read(buffer, heap_ints(0));  // error: command-race
  cl.finish(other);
}

SCENARIO(buffer_over_usm_follows_a_fill, also_extended) {
  int* block = shared(cl, 1);
  cl_mem buffer = cl.buffer_over(block);
  start_fill(cl, block, 2);
  cl.read(buffer, heap_ints(0));
  set_all(block, 3);
}

SCENARIO(indirect_access_reaches_any_allocation, also_extended) {
  int* block = on_device(cl, 1);
  cl_kernel kernel = following(cl, block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  for (int many = 0; many < 50; ++many) on_device(cl, 0, kPage);
  for (int round = 0; round < 10; ++round) {
    cl.launch(kernel);
    cl.finish();
  }
  CHECK(holds(cl, block, 11));
}

SCENARIO(indirect_access_sees_the_data_of_a_pending_copy, also_extended) {
  int* block = on_host(cl);
  cl_kernel kernel = following(cl, block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL);
  copy(cl, on_device(cl, 1), block, CL_FALSE);
  cl.launch(kernel);
  cl.finish();
  CHECK(all_equal(block, 2));
}

SCENARIO(indirect_access_leaves_the_other_checks_on, also_extended) {
  int* block = on_device(cl, 1);
  int* results = heap_ints(0);
  cl_kernel kernel = on(cl, cl.kernel(Kernel::increment), block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  cl.launch(kernel);
  copy(cl, block, results, CL_FALSE);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
  use(block[kMiddle]);  // error: device-memory-on-host
}

SCENARIO(usm_freed_under_indirect_access, also_extended) {
  int* unrelated = on_device(cl, 1);
  cl_kernel kernel = on(cl, cl.kernel(Kernel::increment), on_device(cl, 1));
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  int* of_another_kind = on_host(cl);
  cl.launch(kernel);
  cl.dawdle();
  CHECK_CL(USM(clMemFreeINTEL)(cl.context, of_another_kind));
  USM(clMemFreeINTEL)(cl.context, unrelated);  // warning: svm-free-in-use
  cl.finish();
}

SCENARIO(usm_is_reached_without_a_declaration, also_extended, kernels) {
  cl_kernel kernel = following(cl, on_device(cl, 1));
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL);
  cl.launch(kernel);
  cl.finish();
}

SCENARIO(usm_is_declared_by_kind, also_extended, kernels) {
  int* block = on_device(cl, 1);
  cl_kernel kernel = following(cl, block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  cl.launch(kernel);
  CHECK(holds(cl, block, 2));
}

// Intel's CPU runtime refuses this launch.
SCENARIO(usm_is_declared_by_pointer, extended, kernels) {
  int* block = on_device(cl, 1);
  cl_kernel kernel = following(cl, block);
  CHECK_CL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof block, &block));
  cl.launch(kernel);
  CHECK(holds(cl, block, 2));
}

SCENARIO(kernel_runs_past_a_device_allocation, also_extended, kernels) { store_at(cl, on_device(cl, 1), kCount); }

SCENARIO(kernel_ends_with_its_device_allocation, also_extended, kernels) { store_at(cl, on_device(cl, 1), kCount - 1); }

SCENARIO(usm_is_first_used_beside_an_idle_svm_block, also_extended) {
  require_extension(cl, kUsm);
  int* block = cl.svm();
  cl.start_svm_fill(block, 1);
  cl.finish();
  CHECK(holds(cl, on_device(cl, 2), 2) && cl.svm_holds(block, 1));
}

SCENARIO(usm_copies_follow_pending_maps, also_extended) {
  int* block = on_device(cl, 0);
  cl_command_queue other = cl.new_queue();
  for (cl_mem buffer : {cl.buffer(0), cl.buffer_over(heap_ints(0))}) {
    for (int round = 1; round <= 150; ++round) {  // into a pause of sampling, where the checker holds nothing back
      cl_command_queue queue = round % 2 == 0 ? cl.queue : other;
      Event mapped;
      const Gate gate(cl);
      cl.start_fill(buffer, round, {.after = gate});
      int* source = cl.start_map(buffer, CL_MAP_READ, {.done = &mapped});
      CHECK_CL(clFlush(cl.queue));
      CHECK_CL(USM(clEnqueueMemcpyINTEL)(queue, CL_FALSE, block, source, kBytes, 1, &mapped.handle, nullptr));
      gate.open();
      cl.finish(queue);
      cl.start_unmap(buffer, source);
      CHECK(holds(cl, block, round));
    }
  }
}

SCENARIO(usm_is_allocated_while_a_callback_holds_up_a_map, also_extended) {
  require_extension(cl, kUsm);
  constexpr size_t kLarge = 32 << 20;
  cl_mem buffer = cl.buffer(1, kLarge);
  Latch allocated;
  Event filled;
  const Gate gate(cl);
  cl.start_fill(buffer, 2, {.bytes = kLarge, .after = gate, .done = &filled});
  const Callback callback(filled, [&] { allocated.wait(); });
  int* mapped = cl.start_map(buffer, CL_MAP_READ);
  gate.open();
  on_host(cl);
  allocated.set();
  cl.finish();
  CHECK(all_equal(mapped, 2));
  cl.start_unmap(buffer, mapped);
}

SCENARIO(blocking_free_waits_for_a_kernel, also_extended) {
  int* block = on_device(cl, 1);
  cl.launch(on(cl, cl.kernel(Kernel::increment), block));
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, block));
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(blocking_free_waits_for_a_kernel_that_also_has_indirect_access, also_extended) {
  int* block = on_device(cl, 1);
  cl_kernel kernel = on(cl, cl.kernel(Kernel::increment), block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  cl.launch(kernel);
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, block));
}

SCENARIO(blocking_free_follows_a_kernel_with_indirect_access, also_extended) {
  int* block = on_device(cl, 1);
  int* unused = on_device(cl, 0);
  cl_kernel kernel = on(cl, cl.kernel(Kernel::increment), block);
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  cl.launch(kernel);
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, unused));
  CHECK(holds(cl, block, 2));
}

SCENARIO(blocking_free_overlooks_a_kernel_with_a_buffer_over_the_block) {
  constexpr Source kSlow{HERE, R"(
    kernel void run(global volatile int* data, global int* unused) {
      for (int round = 0; round < 2000; ++round) data[get_global_id(0)] += 1;
    }
  )"};
  int* block = on_device(cl, 0);
  int* unused = on_host(cl);
  cl_mem buffer = cl.buffer_over(unused);
  cl_kernel kernel = on(cl, kSlow.kernel(cl), block);
  CHECK_CL(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
  cl.launch(kernel);
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK_CL(clFlush(cl.queue));
  CHECK_CL(USM(clMemBlockingFreeINTEL)(cl.context, unused));
  cl.finish();
  CHECK(holds(cl, block, 2000));
}

SCENARIO(blocks_are_allocated_between_launches_that_follow_pointers, also_extended, kernels) {
  cl_kernel kernel = following(cl, on_device(cl, 1));
  allow(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
  int* many[1500];
  for (int*& block : many) block = on_device(cl, 0, 64);
  for (int round = 0; round < 8; ++round) {
    int* block = on_device(cl, 1);
    int* link = on_device(cl, 0, sizeof block);
    copy(cl, &block, link, CL_TRUE, sizeof block);
    cl.launch(on(cl, kernel, link));
    CHECK(holds(cl, block, 2));
  }
  for (int* block : many) CHECK_CL(USM(clMemFreeINTEL)(cl.context, block));
}

SCENARIO(program_variable_is_copied_around_a_kernel) {
  constexpr Source kCounters{HERE, R"(
    global int counters[65536];
    kernel void run() { counters[get_global_id(0)] += 1; }
  )"};
  require_extension(cl, kUsm);
  cl_kernel kernel = kCounters.kernel(cl, "-cl-std=CL2.0");
  cl_program program = nullptr;
  CHECK_CL(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, nullptr));
  size_t size = 0;
  int* counters = nullptr;
  CHECK_CL(extension(cl, "clGetDeviceGlobalVariablePointerINTEL", cl.device, program, "counters", &size, &counters));
  int* before = heap_ints(0);
  copy(cl, heap_ints(1), counters, CL_FALSE);
  copy(cl, counters, before, CL_FALSE);
  cl.launch(kernel);
  CHECK(holds(cl, counters, 2) && all_equal(before, 1));
}
