// Shared virtual memory.
#include "support/scenario.h"

namespace {

constexpr cl_svm_mem_flags kFine = CL_MEM_SVM_FINE_GRAIN_BUFFER;

int* filled_svm(const Device& cl, int value, cl_svm_mem_flags flags = 0) {
  int* svm = cl.svm(flags);
  cl.start_svm_fill(svm, value);
  cl.finish();
  return svm;
}

// A kernel that reaches `target` only through a pointer in another block.
cl_kernel indirect_increment(const Device& cl, int* target) {
  int* table = cl.svm(0, sizeof target);
  CHECK_CL(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, table, &target, sizeof target, NO_EVENTS));
  cl_kernel kernel = cl.svm_kernel(Kernel::increment_via, table);
  const void* interior = target + 10;
  CHECK_CL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof interior, &interior));
  return kernel;
}

void CL_CALLBACK free_each(cl_command_queue, cl_uint count, void* blocks[], void* context) {
  for (cl_uint i = 0; i < count; ++i) clSVMFree(static_cast<cl_context>(context), blocks[i]);
}

}  // namespace

SCENARIO(coarse_svm_round_trips) {
  int* svm = cl.svm();
  cl_kernel increment = cl.svm_kernel(Kernel::increment, svm);
  for (int round = 0; round < 5; ++round) {
    cl.svm_map(svm, CL_MAP_WRITE_INVALIDATE_REGION);
    set_all(svm, round);
    cl.start_svm_unmap(svm);
    cl.launch(increment);
    cl.svm_map(svm, CL_MAP_READ);
    CHECK(all_equal(svm, round + 1));
    cl.start_svm_unmap(svm);
  }
  cl.finish();
  clSVMFree(cl.context, svm);
}

SCENARIO(interior_of_coarse_svm_mapped) {
  int* svm = filled_svm(cl, 1);
  cl.svm_map(svm + 3001, kReadWrite, {.bytes = 40'000});
  CHECK(all_equal(svm + 3001, 1, 10'000));
  svm[3001] = svm[13'000] = 1;
  cl.start_svm_unmap(svm + 3001);
  CHECK(cl.svm_holds(svm, 1));
}

SCENARIO(svm_copies_need_no_map, anywhere) {
  int* first = cl.svm();
  int* second = cl.svm();
  int* host = host_ints(cl, 4);
  int* results = host_ints(cl, 0);
  Gate gate(cl);
  cl.start_svm_copy(host, first, {.after = gate});
  cl.start_svm_copy(first, second);
  cl.start_svm_copy(second, results);
  gate.open();
  cl.finish();
  CHECK(all_equal(results, 4));
}

SCENARIO(coarse_svm_as_host_side_of_buffer_transfers) {
  int* svm = cl.svm();
  cl_mem target = cl.buffer(0);
  cl.svm_map(svm, kReadWrite);
  cl.start_read(cl.buffer(3), svm);
  cl.start_write(target, svm);
  cl.start_svm_unmap(svm);
  CHECK(cl.holds(target, 3) && cl.svm_holds(svm, 3));
}

SCENARIO(coarse_svm_loaded_after_finish) {
  int* svm = filled_svm(cl, 1);
  use(svm[kMiddle]);  // error: svm-not-mapped
}

SCENARIO(coarse_svm_stored_to_after_its_unmap) {
  int* svm = cl.svm();
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.start_svm_unmap(svm);
  cl.finish();
  svm[kMiddle] = 1;  // error: svm-not-mapped
}

SCENARIO(coarse_svm_loaded_outside_the_mapped_part) {
  int* svm = filled_svm(cl, 1);
  cl.svm_map(svm, CL_MAP_READ, {.bytes = kPage});
  use(svm[kMiddle]);  // error: svm-not-mapped or map-out-of-bounds
}

SCENARIO(pending_svm_map_loaded) {
  int* svm = filled_svm(cl, 1);
  cl.svm_map(svm, CL_MAP_READ, {}, CL_FALSE);
  use(svm[kMiddle]);  // error: map-not-ready
  cl.finish();
}

SCENARIO(store_through_svm_read_map) {
  int* svm = filled_svm(cl, 1);
  cl.svm_map(svm, CL_MAP_READ);
  svm[kMiddle] = 2;  // error: map-read-only-write
}

SCENARIO(fill_of_mapped_coarse_svm) {
  int* svm = filled_svm(cl, 1);
  cl.svm_map(svm, CL_MAP_READ);
  cl.start_svm_fill(svm, 2);  // error: command-on-mapped
}

SCENARIO(kernel_reads_read_mapped_svm) {
  int* input = filled_svm(cl, 2);
  int* output = cl.svm();
  cl.svm_map(input, CL_MAP_READ);
  cl.launch(cl.svm_kernel(Kernel::twice, input, output));
  CHECK(all_equal(input, 2) && cl.svm_holds(output, 4));
  cl.start_svm_unmap(input);
}

SCENARIO(svm_unmapped_twice) {
  int* svm = cl.svm();
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.start_svm_unmap(svm);
  clEnqueueSVMUnmap(cl.queue, svm, NO_EVENTS);  // error: unmap-bad-pointer
}

SCENARIO(destination_of_pending_svm_copy_loaded) {
  int* results = heap_ints(0);
  cl.start_svm_copy(filled_svm(cl, 1), results);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(source_of_pending_svm_copy_changed) {
  int* frame = heap_ints(1);
  cl.start_svm_copy(frame, cl.svm());
  frame[kMiddle] = 2;  // error: write-source-modified
}

SCENARIO(copy_runs_past_its_svm_block, may_crash) {
  int* svm = filled_svm(cl, 1);
  cl.start_svm_copy(svm + 1, heap_ints(0));  // error: host-buffer-overflow
}

SCENARIO(svm_fills_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  int* svm = cl.svm();
  cl.start_svm_fill(svm, 1, {.bytes = kHalf + 4});
  cl.start_svm_fill(svm + kMiddle, 2, {.on = other, .bytes = kHalf});  // error: command-race
  cl.finish(other);
}

SCENARIO(disjoint_svm_fills_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  int* svm = cl.svm();
  cl.start_svm_fill(svm, 1, {.bytes = kHalf});
  cl.start_svm_fill(svm + kMiddle, 1, {.on = other, .bytes = kHalf});
  cl.finish(other);
  CHECK(cl.svm_holds(svm, 1));
}

SCENARIO(fine_svm_used_between_commands) {
  int* svm = cl.svm(kFine);
  cl_kernel increment = cl.svm_kernel(Kernel::increment, svm);
  set_all(svm, 1);
  cl.launch(increment);
  cl.finish();
  CHECK(all_equal(svm, 2));
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.launch(increment);
  cl.finish();
  CHECK(all_equal(svm, 3));
  cl.start_svm_unmap(svm);
}

SCENARIO(fine_svm_shared_with_a_running_kernel) {
  int* svm = cl.svm(kFine);
  set_all(svm, 1);
  cl.launch(cl.svm_kernel(Kernel::increment, svm), {.bytes = kHalf});
  set_all(svm + kMiddle, 2, kMiddle);
  cl.finish();
  CHECK(all_equal(svm, 2));
}

SCENARIO(svm_with_atomics_is_watched_by_the_host) {
  int* svm = cl.svm(kFine | CL_MEM_SVM_ATOMICS);
  set_all(svm, 0);
  cl.launch(cl.svm_kernel(Kernel::set_to_nine, svm));
  CHECK_CL(clFlush(cl.queue));
  while (__atomic_load_n(svm + kMiddle, __ATOMIC_ACQUIRE) != 9) usleep(100);
}

SCENARIO(svm_with_atomics_tells_that_earlier_commands_are_over) {
  int* svm = cl.svm(kFine | CL_MEM_SVM_ATOMICS);
  set_all(svm, 0);
  cl_kernel signal = cl.svm_kernel(Kernel::set_to_nine, svm);
  int* results = heap_ints(0);
  int count = 0;
  cl_mem buffer = cl.buffer(1);
  cl.start_read(buffer, results);
  cl.start_read(buffer, &count, {.bytes = sizeof count});
  int* mapped = cl.start_map(buffer, CL_MAP_READ);
  cl.launch(signal);
  CHECK_CL(clFlush(cl.queue));
  while (__atomic_load_n(svm + kMiddle, __ATOMIC_ACQUIRE) != 9) usleep(100);
  CHECK(count == 1 && all_equal(mapped, 1) && all_equal(results, 1));
  cl.start_unmap(buffer, mapped);
  cl.finish();
}

SCENARIO(svm_with_atomics_tells_nothing_of_later_commands) {
  int* svm = cl.svm(kFine | CL_MEM_SVM_ATOMICS);
  set_all(svm, 0);
  int* results = heap_ints(0);
  cl.launch(cl.svm_kernel(Kernel::set_to_nine, svm));
  cl.start_read(cl.buffer(1), results);
  CHECK_CL(clFlush(cl.queue));
  while (__atomic_load_n(svm + kMiddle, __ATOMIC_ACQUIRE) != 9) usleep(100);
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(indirect_svm_round_trip) {
  int* svm = filled_svm(cl, 1);
  cl.launch(indirect_increment(cl, svm));
  CHECK(cl.svm_holds(svm, 2));
}

SCENARIO(indirect_svm_mapped_under_its_kernel) {
  int* svm = filled_svm(cl, 1);
  cl_kernel kernel = indirect_increment(cl, svm);
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.launch(kernel);  // error or warning: command-on-mapped
}

SCENARIO(indirect_svm_freed_under_its_kernel, may_crash) {
  int* svm = filled_svm(cl, 1);
  cl.launch(indirect_increment(cl, svm));
  cl.dawdle();
  clSVMFree(cl.context, svm);  // error: svm-free-in-use
}

SCENARIO(svm_freed_twice, may_crash) {
  int* svm = cl.svm();
  clSVMFree(cl.context, svm);
  clSVMFree(cl.context, svm);  // error: svm-free-in-use
}

SCENARIO(freed_svm_copied, may_crash) {
  int* svm = filled_svm(cl, 1);
  int* results = heap_ints(0);
  clSVMFree(cl.context, svm);
  clEnqueueSVMMemcpy(cl.queue, CL_TRUE, results, svm, kBytes, NO_EVENTS);  // error: svm-free-in-use
}

SCENARIO(launch_with_freed_svm_argument, may_crash) {
  int* svm = cl.svm();
  cl_kernel kernel = cl.svm_kernel(Kernel::twice, svm, cl.svm());
  clSVMFree(cl.context, svm);
  const size_t items = 16;
  // NVIDIA's driver refuses it, and others do not.
  clEnqueueNDRangeKernel(cl.queue, kernel, 1, nullptr, &items, &items, NO_EVENTS);  // error: svm-free-in-use
}

SCENARIO(enqueued_free_follows_its_users) {
  int* svm = cl.svm();
  int* results = heap_ints(0);
  cl.start_svm_fill(svm, 1);
  cl.start_svm_copy(svm, results);
  cl.start_svm_free(svm);
  cl.finish();
  CHECK(all_equal(results, 1));
  CHECK(all_equal(heap_ints(2), 2));
}

SCENARIO(enqueued_free_with_a_callback) {
  void* blocks[] = {cl.svm(), cl.svm()};
  int* results = heap_ints(0);
  cl.start_svm_fill(blocks[0], 1);
  cl.start_svm_copy(blocks[0], results);
  CHECK_CL(clEnqueueSVMFree(cl.queue, 2, blocks, free_each, cl.context, NO_EVENTS));
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(enqueued_free_overtakes_a_user, may_crash) {
  cl_command_queue other = cl.new_queue();
  int* svm = cl.svm();
  cl.start_svm_fill(svm, 1);
  cl.dawdle();
  cl.start_svm_free(svm, {.on = other});  // error: svm-free-in-use
  cl.finish(other);
}

SCENARIO(command_follows_the_enqueued_free, may_crash) {
  int* svm = filled_svm(cl, 1);
  int* results = heap_ints(0);
  Gate gate(cl);
  cl.start_svm_free(svm, {.after = gate});
  cl.start_svm_copy(svm, results);  // error: svm-free-in-use
  gate.open();
}

SCENARIO(svm_addresses_are_recycled) {
  for (int round = 0; round < 250; ++round) {
    int* svm = cl.svm(0, 3 * kPage);
    cl.start_svm_fill(svm, round, {.bytes = 3 * kPage});
    cl.svm_map(svm, CL_MAP_READ, {.bytes = 3 * kPage});
    CHECK(svm[1500] == round);
    cl.start_svm_unmap(svm);
    cl.finish();
    clSVMFree(cl.context, svm);
  }
  clSVMFree(cl.context, nullptr);
}

SCENARIO(svm_blocks_leak) {
  for (int i = 0; i < 250; ++i) cl.svm(0, 64);  // warning: memory-leak
}

SCENARIO(buffer_over_svm_maps_it) {
  int* svm = filled_svm(cl, 1);
  cl_mem buffer = cl.buffer_over(svm);
  cl.start_fill(buffer, 2);
  CHECK(cl.map(buffer, kReadWrite) == svm && all_equal(svm, 2));
  set_all(svm, 3);
  cl.start_unmap(buffer, svm);
  CHECK(cl.svm_holds(svm, 3));
  CHECK_CL(clReleaseMemObject(buffer));
  clSVMFree(cl.context, svm);
}

SCENARIO(buffer_over_fine_svm_needs_no_map) {
  int* svm = cl.svm(kFine);
  cl_mem buffer = cl.buffer_over(svm);
  set_all(svm, 1);
  cl.launch(cl.kernel(Kernel::increment, buffer));
  cl.finish();
  CHECK(all_equal(svm, 2));
}

SCENARIO(buffer_over_svm_races_with_it) {
  cl_command_queue other = cl.new_queue();
  int* svm = filled_svm(cl, 1);
  cl.start_fill(cl.buffer_over(svm), 2);
  cl.start_svm_fill(svm, 3, {.on = other});  // error: command-race
  cl.finish(other);
}

SCENARIO(buffer_filled_while_its_svm_is_mapped) {
  int* svm = filled_svm(cl, 1);
  cl_mem buffer = cl.buffer_over(svm);
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.start_fill(buffer, 2);  // error: command-on-mapped
}
