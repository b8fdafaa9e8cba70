// The host side of one pending read or write.
#include <sys/mman.h>

#include "support/scenario.h"

namespace {

void upload_local_array(const Device& cl, cl_mem buffer) {
  int local[4096];
  set_all(local, 1, 4096);
  cl.start_write(buffer, local, {.bytes = sizeof local});  // in frame_ends_too_early, error: host-memory-freed
}

int fetch_local(const Device& cl, cl_mem buffer) {
  int local = 0;
  cl.start_read(buffer, &local, {.bytes = sizeof local});
  cl.finish();
  return local;
}

// Touches the bytes on both sides of a pending transfer of ints[first] to ints[first + count - 1].
void scribble_around(int* ints, size_t first, size_t count) {
  set_all(ints, 2, first);
  set_all(ints + first + count, 2, kCount - first - count);
}

}  // namespace

SCENARIO(pending_read_loaded, off_stack, also_old_kernel) {
  int* results = host_ints(cl, 0);
  cl.start_read(cl.buffer(1), results);
  cl.dawdle();
  use(results[kMiddle]);  // error: read-not-ready
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(pending_read_cleared) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  std::memset(results, 0, kBytes);  // error: read-not-ready
  cl.finish();
}

SCENARIO(pending_read_loaded_behind_a_gate, off_stack) {
  int* results = host_ints(cl, 0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), results, {.after = gate});
  CHECK(results[kMiddle] == 0);  // error: read-not-ready
  gate.open();
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(last_int_of_pending_read_in_its_own_block) {
  const size_t bytes = 40'004;
  int* results = heap_ints(0, bytes);
  cl.start_read(cl.buffer(1), results, {.bytes = bytes});
  use(results[10'000]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(pending_read_of_many_megabytes_loaded) {
  const size_t bytes = 64 * kBytes;
  int* results = heap_ints(0, bytes);
  cl.start_read(cl.buffer(1, bytes), results, {.bytes = bytes});
  use(results[40 * kCount]);  // error: read-not-ready
  cl.finish();
  CHECK(all_equal(results, 1, 64 * kCount));
}

SCENARIO(pending_scalar_loaded, anywhere, stepping) {
  int* total = host_ints(cl, 0, 64) + 5;
  cl.start_read(cl.buffer(1), total, {.bytes = sizeof(int)});
  cl.dawdle();
  use(*total);  // error: read-not-ready
  cl.finish();
  CHECK(*total == 1);
}

SCENARIO(scalar_loaded_after_many_reads_from_another_line, stepping) {
  cl_mem buffer = cl.buffer(1);
  int many[40] = {};
  int total = 0;
  for (int& each : many) cl.start_read(buffer, &each, {.bytes = sizeof each});
  cl.start_read(buffer, &total, {.bytes = sizeof total});
  use(total);  // error: read-not-ready
  cl.finish();
}

SCENARIO(scalar_loaded_after_many_reads_that_were_awaited, stepping) {
  cl_mem buffer = cl.buffer(1);
  int many[41] = {};
  for (int index = 0; index <= 40; ++index) {
    if (index == 40) cl.finish();
    cl.start_read(buffer, &many[index], {.bytes = sizeof(int)});
  }
  use(many[40]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(scalar_loaded_after_many_reads_into_it, stepping) {
  cl_mem buffer = cl.buffer(1);
  int total = 0;
  for (int round = 0; round < 40; ++round) cl.start_read(buffer, &total, {.bytes = sizeof total});
  use(total);  // error: read-not-ready
  cl.finish();
}

SCENARIO(last_of_many_scalars_loaded, driven) {
  cl_mem buffer = cl.buffer(1);
  int many[50] = {};
  for (int& each : many) cl.start_read(buffer, &each, {.bytes = sizeof each});
  use(many[49]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(end_of_pending_stack_array_loaded, stepping) {
  int histogram[3000] = {};
  cl.start_read(cl.buffer(1), histogram, {.bytes = sizeof histogram});
  use(histogram[2999]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(pending_read_loaded_by_another_thread) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  on_another_thread([&] {
    use(results[kMiddle]);  // error: read-not-ready
  });
  cl.finish();
}

SCENARIO(awaited_read_has_its_data, anywhere) {
  int* results = host_ints(cl, 0);
  cl_mem buffer = cl.buffer(0);
  for (int round = 1; round <= 5; ++round) {
    Event done;
    cl.start_fill(buffer, round);
    cl.start_read(buffer, results, {.done = &done});
    done.wait();
    CHECK(all_equal(results, round));
  }
}

SCENARIO(bytes_around_a_pending_read_are_the_programs, anywhere) {
  int* ints = host_ints(cl, 0);
  const size_t first = 333, count = 50'001;
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints + first, {.bytes = count * sizeof(int), .after = gate});
  scribble_around(ints, first, count);
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 2, first) && all_equal(ints + first, 1, count));
  CHECK(all_equal(ints + first + count, 2, kCount - first - count));
}

SCENARIO(bytes_around_a_pending_write_are_the_programs, anywhere) {
  int* ints = host_ints(cl, 1);
  const size_t first = 333, count = 50'001;
  cl_mem buffer = cl.buffer(0);
  cl.start_write(buffer, ints + first, {.bytes = count * sizeof(int)});
  scribble_around(ints, first, count);
  CHECK(all_equal(ints + first, 1, count));
  CHECK(cl.holds(buffer, 1, 0, count * sizeof(int)));
  set_all(ints, 3);
}

SCENARIO(bytes_in_the_same_word_as_a_pending_read) {
  alignas(8) volatile char bytes[8] = {};
  cl.start_read(cl.buffer(0x07070707), const_cast<char*>(bytes) + 3, {.bytes = 3});
  bytes[2] = 1;
  bytes[6] = 1;
  cl.finish();
  CHECK(bytes[2] == 1 && bytes[3] == 7 && bytes[5] == 7 && bytes[6] == 1);
}

SCENARIO(many_scalars_are_pending) {
  cl_mem buffer = cl.buffer(1);
  int totals[40] = {};
  for (int& total : totals) cl.start_read(buffer, &total, {.bytes = sizeof total});
  cl.finish();
  CHECK(all_equal(totals, 1, 40));
}

SCENARIO(stack_slot_is_reused_after_its_read) {
  for (int round = 0; round < 20; ++round) CHECK(fetch_local(cl, cl.buffer(round, 64)) == round);
}

SCENARIO(read_into_untouched_memory) {
  const size_t bytes = 16 * kBytes;
  int* results = static_cast<int*>(std::calloc(1, bytes));
  cl.start_read(cl.buffer(1, bytes), results, {.bytes = bytes});
  cl.finish();
  CHECK(all_equal(results, 1, 16 * kCount));
  results = static_cast<int*>(std::realloc(results, 2 * bytes));
  CHECK(results && all_equal(results, 1, 16 * kCount));
  std::free(results);
}

SCENARIO(read_into_mapped_file_reaches_the_file) {
  const int file = scratch_file();
  CHECK(ftruncate(file, kBytes) == 0);
  void* pages = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  cl.start_read(cl.buffer(1), pages);
  cl.finish();
  CHECK(munmap(pages, kBytes) == 0);
  int* contents = heap_ints(0);
  CHECK(pread(file, contents, kBytes, 0) == kBytes && all_equal(contents, 1));
}

SCENARIO(read_across_two_memory_areas, also_old_kernel) {
  int* results = page_ints(0);
  const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
  CHECK(mmap(results + kMiddle, kHalf, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
  cl.start_read(cl.buffer(1), results);
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(read_only_heap_source_stays_read_only, also_old_kernel) {
  cl_mem buffer = cl.buffer(0);
  cl.start_write(buffer, heap_ints(2));
  int* constants = heap_ints(1);
  auto* const page = reinterpret_cast<int*>(reinterpret_cast<size_t>(constants + kMiddle) / kPage * kPage);
  CHECK(mprotect(page, kPage, PROT_READ) == 0);
  cl.start_write(buffer, constants);
  CHECK(cl.holds(buffer, 1));
  const int file = scratch_file();
  CHECK(pwrite(file, "data", 4, 0) == 4);
  CHECK(pread(file, page, 4, 0) == -1);
}

SCENARIO(read_only_source_stays_read_only, also_old_kernel) {
  int* constants = page_ints(1);
  CHECK(mprotect(constants, kBytes, PROT_READ) == 0);
  cl_mem buffer = cl.buffer(0);
  cl.start_write(buffer, constants);
  CHECK(cl.holds(buffer, 1));
  const int file = scratch_file();
  CHECK(pwrite(file, "data", 4, 0) == 4);
  CHECK(pread(file, constants + kMiddle, 4, 0) == -1);
}

SCENARIO(pending_source_changed, off_stack, also_old_kernel) {
  int* frame = host_ints(cl, 1);
  cl.start_write(cl.buffer(0), frame);
  cl.dawdle();
  frame[kMiddle] = 2;  // error: write-source-modified
  cl.finish();
  CHECK(frame[kMiddle] == 2);
}

SCENARIO(small_pending_source_changed, unshared) {
  int* settings = host_ints(cl, 1, 24);
  cl.start_write(cl.buffer(0), settings, {.bytes = 24});  // error: write-source-modified
  settings[4] = 2;
  cl.finish();
}

SCENARIO(edge_of_pending_source_changed) {
  int* frame = page_ints(1) + 100;
  cl.start_write(cl.buffer(0), frame, {.bytes = kHalf});  // error: write-source-modified
  frame[0] = 2;
  cl.finish();
}

SCENARIO(source_filled_behind_a_gate) {
  int* frame = heap_ints(1);
  Gate filled(cl);
  cl.start_write(cl.buffer(0), frame, {.after = filled});  // warning: write-source-modified
  frame[kMiddle] = 2;
  filled.open();
}

SCENARIO(source_changed_while_its_second_write_is_pending) {
  int* frame = heap_ints(1);
  Event first;
  cl.start_write(cl.buffer(0), frame, {.done = &first});
  cl.start_write(cl.buffer(0), frame);
  first.wait();
  frame[kMiddle] = 2;  // error: write-source-modified
}

SCENARIO(source_changed_after_blocking_write, anywhere) {
  int* frame = host_ints(cl, 1);
  cl_mem buffer = cl.buffer(0);
  cl.write(buffer, frame);
  set_all(frame, 2);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(pattern_and_copied_source_are_free_at_once) {
  Gate gate(cl);
  int* pattern = heap_ints(4, 1024);
  cl_mem buffer = cl.buffer(0);
  CHECK_CL(clEnqueueFillBuffer(cl.queue, buffer, pattern, 64, 0, kBytes, 1, &gate.handle, nullptr));
  set_all(pattern, 5, 256);
  std::free(pattern);
  gate.open();
  CHECK(cl.holds(buffer, 4));
}

SCENARIO(pending_source_freed, may_crash) {
  int* frame = heap_ints(1);
  cl.start_write(cl.buffer(0), frame);
  cl.dawdle();
  std::free(frame);  // error: host-memory-freed
}

SCENARIO(block_around_pending_destination_deleted, may_crash) {
  int* record = new int[500]();
  cl.start_read(cl.buffer(1), record + 300, {.bytes = 8});
  cl.dawdle();
  delete[] record;  // error: host-memory-freed
}

SCENARIO(pending_source_reallocated, may_crash) {
  int* frame = heap_ints(1);
  cl.start_write(cl.buffer(0), frame);
  cl.dawdle();
  frame = static_cast<int*>(std::realloc(frame, 8 * kBytes));  // error: host-memory-freed
  CHECK(frame && all_equal(frame, 1));
}

SCENARIO(pending_destination_unmapped, may_crash) {
  int* results = page_ints(0);
  cl.start_read(cl.buffer(1), results);
  cl.dawdle();
  CHECK(munmap(results, kBytes) == 0);  // error: host-memory-freed
}

SCENARIO(frame_ends_too_early) {
  upload_local_array(cl, cl.buffer(0));
  CHECK_CL(clFinish(cl.queue));
}

SCENARIO(neighbouring_blocks_freed_under_pending_read) {
  int* blocks[] = {heap_ints(0, 600), heap_ints(0, 600), heap_ints(0, 600)};
  cl.start_read(cl.buffer(1), blocks[1], {.bytes = 600});
  std::free(blocks[0]);
  std::free(blocks[2]);
  cl.finish();
  CHECK(all_equal(blocks[1], 1, 150));
  std::free(blocks[1]);
}

SCENARIO(write_one_int_longer_than_its_block) {
  cl.write(cl.buffer(0), heap_ints(1, 512), {.bytes = 516});  // error: host-buffer-overflow
}

SCENARIO(read_from_the_middle_runs_past_its_block, may_crash) {
  cl.read(cl.buffer(0), heap_ints(1, 50'000) + 12'000, {.bytes = 2004});  // error: host-buffer-overflow
}

SCENARIO(write_longer_than_its_shrunk_block) {
  void* shrunk = std::realloc(heap_ints(1, 4000), 2000);
  cl.write(cl.buffer(0), shrunk, {.bytes = 4000});  // error: host-buffer-overflow
}

SCENARIO(buffer_larger_than_its_copied_block) {
  clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, 1024, new int[250](), nullptr);  // error: host-buffer-overflow
}

SCENARIO(transfers_end_exactly_with_their_blocks) {
  cl_mem buffer = cl.buffer(1);
  void* aligned = nullptr;
  CHECK(posix_memalign(&aligned, 256, 40'000) == 0);
  void* blocks[] = {aligned, std::aligned_alloc(64, 40'000), std::calloc(100, 400), new char[40'000],
                    std::realloc(std::malloc(600), 40'000)};
  for (void* block : blocks) cl.start_read(buffer, block, {.bytes = 40'000});
  cl.finish();
  for (void* block : blocks) CHECK(all_equal(static_cast<int*>(block), 1, 10'000));
}

SCENARIO(scalar_read_is_never_awaited, driven) {
  static int total;
  cl.start_read(cl.buffer(1), &total, {.bytes = sizeof total});  // warning: read-not-ready
  cl.dawdle();
  std::exit(total == 1 ? 0 : 1);
}
