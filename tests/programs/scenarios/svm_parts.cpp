// One SVM block that the program shares out in parts.
#include <sys/mman.h>

#include <cstdint>
#include <initializer_list>

#include "support/scenario.h"

namespace {

constexpr cl_svm_mem_flags kFine = CL_MEM_SVM_FINE_GRAIN_BUFFER;

int* ones(const Device& cl, cl_svm_mem_flags flags = 0) {
  int* block = cl.svm(flags);
  cl.start_svm_fill(block, 1);
  cl.finish();
  return block;
}

void increment_half(const Device& cl, int* start, cl_command_queue on = nullptr) {
  cl.launch(cl.svm_kernel(Kernel::increment, start), {.on = on, .bytes = kHalf});
}

cl_kernel declaring(const Device& cl, int* start, const int* declared) {
  cl_kernel kernel = cl.svm_kernel(Kernel::increment, start);
  CHECK_CL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof declared, &declared));
  return kernel;
}

void start_migration(cl_command_queue on, const void* start, size_t bytes) {
  CHECK_CL(clEnqueueSVMMigrateMem(on, 1, &start, &bytes, 0, NO_EVENTS));
}

}  // namespace

SCENARIO(kernels_share_out_a_block) {
  cl_command_queue other = cl.new_queue();
  for (int* block : {ones(cl), ones(cl, kFine)}) {
    increment_half(cl, block);
    increment_half(cl, block + kMiddle, other);
    cl.finish(other);
    CHECK(cl.svm_holds(block, 2));
  }
}

SCENARIO(kernels_race_on_one_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl, kFine);
  increment_half(cl, block + kMiddle);
  increment_half(cl, block + kMiddle, other);  // warning: command-race
  cl.finish(other);
}

SCENARIO(kernel_on_another_part_hides_no_race) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block);
  increment_half(cl, block + kMiddle);
  increment_half(cl, block, other);  // warning: command-race
  cl.finish(other);
}

SCENARIO(fill_beside_a_kernels_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block);
  cl.start_svm_fill(block + kMiddle, 2, {.on = other, .bytes = kHalf});
  cl.finish(other);
  CHECK(cl.svm_holds(block, 2));
}

SCENARIO(fill_of_a_kernels_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block + kMiddle);
  cl.start_svm_fill(block + kMiddle, 2, {.on = other, .bytes = kHalf});  // warning: command-race
  cl.finish(other);
}

SCENARIO(kernels_declare_the_block_that_they_share_out) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  cl.launch(declaring(cl, block, block), {.bytes = kHalf});
  cl.launch(declaring(cl, block + kMiddle, block), {.on = other, .bytes = kHalf});
  cl.finish(other);
  CHECK(cl.svm_holds(block, 2));
}

SCENARIO(fill_of_a_whole_declared_block) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  cl.launch(declaring(cl, ones(cl), block));
  cl.start_svm_fill(block, 2, {.on = other});  // warning: command-race, says "declared with clSetKernelExecInfo"
  cl.finish(other);
}

SCENARIO(migration_beside_a_kernels_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block);
  start_migration(other, block + kMiddle, kHalf);
  cl.finish(other);
  increment_half(cl, block + kMiddle);
  CHECK(cl.svm_holds(block, 2));
}

SCENARIO(migration_of_a_kernels_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block + kMiddle);
  start_migration(other, block + kMiddle, kHalf);  // warning: command-race
  cl.finish(other);
}

SCENARIO(fine_block_mapped_while_a_kernel_has_a_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl, kFine);
  increment_half(cl, block, other);
  cl.svm_map(block, CL_MAP_WRITE);
  set_all(block + kMiddle, 2, kMiddle);
  cl.start_svm_unmap(block);
  cl.finish(other);
  CHECK(cl.svm_holds(block, 2));
}

SCENARIO(map_of_a_fine_block_hides_no_race) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl, kFine);
  increment_half(cl, block);
  cl.svm_map(block, CL_MAP_WRITE, {}, CL_FALSE);
  cl.start_svm_unmap(block);
  increment_half(cl, block, other);  // warning: command-race
  cl.finish(other);
}

SCENARIO(coarse_block_mapped_while_a_kernel_has_a_part) {
  cl_command_queue other = cl.new_queue();
  int* block = ones(cl);
  increment_half(cl, block, other);
  cl.svm_map(block + kMiddle, CL_MAP_READ, {.bytes = kHalf});  // warning: command-race
  cl.finish(other);
}

SCENARIO(mapped_part_of_a_block_feeds_a_write) {
  int* block = ones(cl);
  cl_mem buffer = cl.buffer(0);
  cl.svm_map(block, CL_MAP_READ, {.bytes = kHalf});
  cl.write(buffer, block, {.bytes = kHalf});
  cl.start_svm_unmap(block);
  CHECK(cl.holds(buffer, 1, 0, kHalf) && cl.svm_holds(block, 1));
}

SCENARIO(kernel_moves_on_from_a_block_to_a_buffer) {
  int* block = ones(cl);
  cl_mem buffer = cl.buffer(1);
  cl_kernel kernel = cl.svm_kernel(Kernel::increment, block);
  cl.launch(kernel);
  cl.finish();
  CHECK_CL(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  cl.launch(kernel);
  CHECK(cl.holds(buffer, 2) && cl.svm_holds(block, 2));
}

SCENARIO(pending_map_invalidates_part_of_a_block) {
  int* block = ones(cl);
  cl.svm_map(block, CL_MAP_WRITE_INVALIDATE_REGION, {.bytes = kHalf}, CL_FALSE);
  cl.finish();
  set_all(block, 1, kMiddle);
  cl.start_svm_unmap(block);
  CHECK(cl.svm_holds(block, 1));
}

SCENARIO(buffer_over_a_block_is_invalidated) {
  cl_mem buffer = cl.buffer_over(ones(cl));
  for (const int value : {2, 3}) {
    int* mapped = cl.map(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
    set_all(mapped, value);
    cl.start_unmap(buffer, mapped);
    CHECK(cl.holds(buffer, value));
  }
}

SCENARIO(map_takes_the_place_of_a_freed_block) {
  constexpr size_t kSize = 64 << 10;
  int* block = ones(cl);
  for (int round = 0; round < 150; ++round) {
    clSVMFree(cl.context, cl.svm(0, kSize));
    cl_mem buffer = cl.buffer(1, kSize);
    int* mapped = cl.map(buffer, CL_MAP_READ, {.bytes = kSize});
    cl.start_svm_copy(mapped, block, {.bytes = kSize});
    cl.start_unmap(buffer, mapped);
    cl.finish();
    CHECK_CL(clReleaseMemObject(buffer));
  }
  CHECK(cl.svm_holds(block, 1));
}

SCENARIO(system_memory_takes_the_place_of_a_freed_block) {
  require(cl.has_system_svm(), "system SVM");
  constexpr size_t kSize = 64 << 20;
  int* block = cl.svm(0, kSize);
  void* const page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(block) / (1 << 20) * (1 << 20) + kSize / 2);
  clSVMFree(cl.context, block);
  auto* ints = static_cast<int*>(mmap(page, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  cl.start_svm_fill(ints, 1);
  increment_half(cl, ints);
  cl.svm_map(ints, CL_MAP_READ);
  CHECK(ints[0] == 2);
  cl.start_svm_unmap(ints);
}

SCENARIO(source_of_a_copy_takes_the_place_of_a_freed_block) {
  constexpr size_t kSize = 64 << 20;
  int* target = ones(cl);
  int* block = cl.svm(0, kSize);
  void* const page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(block) / kPage * kPage);
  clSVMFree(cl.context, block);
  // A driver that keeps the block's pages leaves nothing to confuse.
  if (mmap(page, 2 * kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != page) block = heap_ints(0);
  set_all(block, 2);
  cl.start_svm_copy(block, target);
  CHECK(cl.svm_holds(target, 2));
}

SCENARIO(mapped_block_takes_the_place_of_one_whose_unmap_is_not_awaited) {
  constexpr How kSmall{.bytes = kPage};
  cl_mem buffer = cl.buffer(0);
  for (int round = 1; round <= 40; ++round) {
    int* block = cl.svm(0, kPage);
    cl.start_svm_fill(block, round, kSmall);
    cl.svm_map(block, CL_MAP_READ, kSmall);
    CHECK(all_equal(block, round, kPage / sizeof(int)));
    cl.start_write(buffer, block, kSmall);
    cl.start_svm_unmap(block);
    cl.start_svm_free(block);
    cl.dawdle();
  }
  cl.finish();
}
