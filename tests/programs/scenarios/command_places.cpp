// Data is where it must be when a command runs, whatever comes between its enqueue and its place in the order.
#include <sys/mman.h>

#include <initializer_list>

#include "support/host_memory.h"
#include "support/scenario.h"

namespace {

// A native kernel's view of the program.
struct HostStep {
  int* memory;
  int expected;
  int stored;
  bool saw_expected = false;

  static void CL_CALLBACK run(void* argument) {
    HostStep& step = **static_cast<HostStep**>(argument);
    step.saw_expected = all_equal(step.memory, step.expected);
    set_all(step.memory, step.stored);
  }
};

}  // namespace

SCENARIO(native_kernel_edits_a_map_between_its_map_and_unmap) {
  cl_mem buffer = cl.buffer(1);
  Gate start(cl);
  HostStep step{cl.start_map(buffer, kReadWrite, {.after = start}), 1, 6};
  cl.start_native(HostStep::run, &step);
  cl.start_unmap(buffer, step.memory);
  start.open();
  CHECK(cl.holds(buffer, 6) && step.saw_expected);
}

SCENARIO(map_is_stale_once_its_native_kernel_and_unmap_are_over) {
  cl_mem buffer = cl.buffer(1);
  HostStep step{cl.map(buffer, kReadWrite), 1, 6};
  cl.start_native(HostStep::run, &step);
  cl.start_unmap(buffer, step.memory);
  cl.finish();
  use(step.memory[9]);  // error: use-after-unmap
}

SCENARIO(native_kernels_alternate_with_reads_and_writes_of_one_array, unpinned) {
  int* array = host_ints(cl, 0);
  cl_mem result = cl.blank_buffer();
  HostStep first{array, 2, 3};
  HostStep second{array, 4, 5};
  cl.start_read(cl.buffer(2), array);
  cl.start_native(HostStep::run, &first);
  cl.start_read(cl.buffer(4), array);
  cl.start_native(HostStep::run, &second);
  cl.start_write(result, array);  // maybe note or warning: driver-hazard
  CHECK(cl.holds(result, 5) && first.saw_expected && second.saw_expected);
}

SCENARIO(guards_return_when_the_native_kernel_is_over) {
  HostStep step{heap_ints(1), 1, 2};
  cl.start_native(HostStep::run, &step);
  cl.finish();
  cl.start_read(cl.buffer(3), step.memory);
  use(step.memory[777]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(gate_opens_on_another_thread_as_the_unmap_is_enqueued) {
  cl_mem buffer = cl.buffer(0, kPage);
  for (int round = 1; round <= 200; ++round) {
    int* mapped = cl.map(buffer, CL_MAP_WRITE, {.bytes = kPage});
    set_all(mapped, round, kPage / sizeof(int));
    const Gate gate(cl);
    {
      const Thread opener([&] { gate.open(); });
      cl.start_unmap(buffer, mapped, {.after = gate});
    }
    CHECK(cl.holds(buffer, round, 0, kPage));
  }
}

SCENARIO(a_hundred_host_pointer_maps_stay_open_behind_one_gate) {
  constexpr size_t kMaps = 100;
  constexpr size_t kEach = 2048;
  cl_mem buffer = cl.buffer_over(page_ints(0));
  Gate filled(cl);
  int* maps[kMaps];
  for (size_t i = 0; i < kMaps; ++i) maps[i] = cl.map(buffer, CL_MAP_WRITE, {.offset = i * kEach, .bytes = kEach});
  for (int* mapped : maps) cl.start_unmap(buffer, mapped, {.after = filled});
  for (int* mapped : maps) set_all(mapped, 4, kEach / sizeof(int));
  filled.open();
  CHECK(cl.holds(buffer, 4, 0, kMaps * kEach));
}

SCENARIO(read_behind_a_gate_lands_after_a_larger_one_that_was_awaited) {
  for (const size_t bytes : {kHalf, 4 * kBytes}) {
    int* array = page_ints(7, 2 * bytes);
    Gate later(cl);
    cl.start_read(cl.buffer(7, bytes), array, {.bytes = bytes, .after = later});
    cl.read(cl.buffer(8, 2 * bytes), array, {.on = cl.new_queue(), .bytes = 2 * bytes});
    later.open();
    cl.finish();
    const size_t count = bytes / sizeof(int);
    CHECK(all_equal(array, 7, count) && all_equal(array + count, 8, count));
  }
}

SCENARIO(transfers_meet_through_two_mappings_of_one_file) {
  const int file = scratch_file();
  CHECK(ftruncate(file, kBytes) == 0);
  const auto map_file = [&] { return mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0); };
  cl_mem result = cl.blank_buffer();
  Gate start(cl);
  cl.start_read(cl.buffer(3), map_file(), {.after = start});
  cl.start_write(result, map_file());
  start.open();
  CHECK(cl.holds(result, 3));
}

SCENARIO(buffer_over_a_map_is_filled_before_the_unmap) {
  cl_mem outer = cl.buffer(1);
  int* mapped = cl.map(outer, kReadWrite);
  cl_mem inner = cl.buffer_over(mapped);
  Gate start(cl);
  cl.start_fill(inner, 9, {.after = start});
  cl.start_read(inner, mapped);
  CHECK_CL(clReleaseMemObject(inner));
  cl.start_unmap(outer, mapped);
  start.open();
  CHECK(cl.holds(outer, 9));
}

SCENARIO(view_is_kept_while_an_upload_from_it_is_held_back) {
  cl_command_queue slow = cl.new_queue();
  cl_mem result = cl.blank_buffer(kPage);
  Gate start(cl);
  for (int round = 0; round < 30; ++round) {
    const How how = {.on = round == 0 ? slow : cl.queue, .bytes = kPage};
    cl_mem buffer = cl.buffer(round, kPage);
    int* mapped = cl.map(buffer, CL_MAP_READ, how);
    if (round == 0) cl.start_write(result, mapped, {.on = slow, .bytes = kPage, .after = start});
    cl.start_unmap(buffer, mapped, how);
  }
  start.open();
  cl.finish(slow);
  CHECK(cl.holds(result, 0, 0, kPage));
}

SCENARIO(destructor_callback_uses_and_frees_the_results_of_its_object, pocl_only) {
  static Latch done;
  int* results = heap_ints(0);
  cl_mem buffer = cl.buffer(5);
  const auto consume = [](cl_mem, void* data) {
    CHECK(all_equal(static_cast<int*>(data), 5));
    std::free(data);
    done.set();
  };
  CHECK_CL(clSetMemObjectDestructorCallback(buffer, consume, results));
  cl.start_read(buffer, results);
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK_CL(clFlush(cl.queue));
  done.wait();
}

SCENARIO(destructor_callback_frees_the_source_of_another_objects_write) {
  static Latch done;
  int* source = heap_ints(1);
  cl_mem unrelated = cl.buffer(5);
  const auto drop = [](cl_mem, void* data) {
    std::free(data);  // error: host-memory-freed
    done.set();
  };
  CHECK_CL(clSetMemObjectDestructorCallback(unrelated, drop, source));
  cl.start_write(cl.blank_buffer(), source);
  cl.dawdle();
  CHECK_CL(clReleaseMemObject(unrelated));
  done.wait();
}

SCENARIO(kernel_follows_a_system_pointer_between_a_read_and_a_write) {
  require(cl.has_system_svm(), "system SVM");
  int* array = heap_ints(0);
  cl_mem addresses = cl.blank_buffer(sizeof array);
  cl_mem result = cl.blank_buffer();
  cl.write(addresses, static_cast<const void*>(&array), {.bytes = sizeof array});
  cl.start_read(cl.buffer(1), array);
  cl.launch(cl.kernel(Kernel::increment_via, addresses));
  cl.launch(cl.svm_kernel(Kernel::increment, array));
  cl.start_write(result, array);  // maybe note or warning: driver-hazard
  CHECK(cl.holds(result, 3) && all_equal(array, 3));

  cl.start_read(result, array);
  use(array[777]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(callback_at_the_start_of_a_read_enqueues_a_write_of_its_data) {
  int* array = heap_ints(0);
  cl_mem result = cl.blank_buffer();
  Gate start(cl);
  Event read;
  cl.start_read(cl.buffer(4), array, {.after = start, .done = &read});
  {
    const Callback chain(
        read, [&] { cl.start_write(result, array); }, CL_RUNNING);  // maybe note or warning: driver-hazard
    CHECK_CL(clFlush(cl.queue));
    start.open();
  }
  CHECK(cl.holds(result, 4));
}

SCENARIO(small_blocking_write_to_a_host_pointer_follows_a_long_command) {
  cl_mem large = cl.blank_buffer(64 << 20);
  cl_mem buffer = cl.buffer_over(heap_ints(0), 64);
  for (int round = 1; round < 4; ++round) {
    cl.start_fill(large, round, {.bytes = 64 << 20});
    cl.write(buffer, heap_ints(round), {.bytes = 64});
    cl.finish();
    CHECK(cl.holds(buffer, round, 0, 64));
  }
}

SCENARIO(locked_pages_come_back_from_a_read_that_feeds_a_write) {
  constexpr size_t kSize = 4 * kBytes;
  int* array = page_ints(0, kSize);
  CHECK(mlock(array, kSize) == 0);
  cl.start_read(cl.buffer(2, kSize), array, {.bytes = kSize});
  cl.start_write(cl.blank_buffer(kSize), array, {.bytes = kSize});  // maybe note or warning: driver-hazard
  cl.finish();
  // The kernel refuses this for locked pages.
  CHECK(madvise(array, kSize, MADV_DONTNEED) != 0 && all_equal(array, 2, kSize / sizeof(int)));
}

SCENARIO(untouched_mapping_can_grow_after_a_read_into_its_middle) {
  auto* const arena =
      static_cast<char*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  cl.start_read(cl.buffer(1), arena + kHalf, {.bytes = 8 * kPage});
  arena[0] = arena[kBytes - 1] = 1;
  cl.finish();
  CHECK(mremap(arena, kBytes, 4 * kBytes, MREMAP_MAYMOVE) != MAP_FAILED);
}
