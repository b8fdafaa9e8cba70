// What the harsh driver does, as a program that looks where it must not can see it. test_harsh.py runs each with the
// liberty that its name starts with.
#include <bit>
#include <cmath>
#include <cstdint>

#include "support/scenario.h"

constexpr int kPoison = 0x7ffa7ffa;

template <class T>
static T info_of(cl_mem object, cl_mem_info name) {
  T value{};
  CHECK_CL(clGetMemObjectInfo(object, name, sizeof value, &value, nullptr));  // NOLINT(bugprone-sizeof-expression)
  return value;
}

SCENARIO(copies_keep_results_from_the_host_pointer_until_a_map, driven) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = cl.buffer_over(host);
  cl_mem half = Device::sub_buffer(buffer, kHalf, kHalf);
  CHECK(info_of<int*>(buffer, CL_MEM_HOST_PTR) == host && info_of<int*>(half, CL_MEM_HOST_PTR) == host + kMiddle);
  cl.start_fill(buffer, 2);
  cl.finish();
  CHECK(all_equal(host, 1));
  CHECK(cl.map(half, CL_MAP_READ, {.bytes = kHalf}) == host + kMiddle);
  CHECK(all_equal(host, 1, kMiddle) && all_equal(host + kMiddle, 2, kMiddle));
}

SCENARIO(copies_take_only_the_stores_of_a_map_for_writing, driven) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = cl.buffer_over(host);
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.bytes = kHalf});
  set_all(host, 2);
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 2, 0, kHalf) && cl.holds(buffer, 1, kHalf, kHalf));
}

SCENARIO(copies_keep_an_image_apart_from_its_host_pointer, driven) {
  int* host = host_ints(cl, 1);
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, {CL_MEM_OBJECT_IMAGE2D, kSide, kSide}, host);
  cl.start_fill_image(image, 2);
  cl.finish();
  CHECK(all_equal(host, 1));
  CHECK(cl.map_image(image, CL_MAP_READ).row(0) == host && all_equal(host, 2));
}

SCENARIO(copies_show_coarse_svm_only_in_a_map, driven) {
  int* svm = cl.svm();
  cl.start_svm_fill(svm, 1);
  cl.launch(cl.svm_kernel(Kernel::increment, svm));
  cl.finish();
  CHECK(svm[kMiddle] != 2);
  svm[0] = 5;
  cl.svm_map(svm, kReadWrite);
  CHECK(all_equal(svm, 2));
  set_all(svm, 3);
  cl.start_svm_unmap(svm);
  CHECK(svm[kMiddle] != 3 && cl.svm_holds(svm, 3));
}

SCENARIO(pitches_pad_rows_and_slices, driven) {
  cl_mem image = cl.image(0, {CL_MEM_OBJECT_IMAGE3D, 16, 8, 4});
  const Box all{.width = 16, .height = 8, .depth = 4};
  const MappedImage mapped = cl.map_image(image, CL_MAP_WRITE, all);
  CHECK(mapped.pitch.row > 16 * sizeof(int) && mapped.pitch.slice > 8 * mapped.pitch.row);
  CHECK(mapped.pitch.row % 8 == 4 && reinterpret_cast<std::uintptr_t>(mapped.start) % 8 == 4);
  for (size_t row = 0; row < 32; ++row) set_all(mapped.row(row % 8, row / 8), 7, 16);
  cl.start_unmap(image, mapped.start);
  CHECK(cl.image_holds(image, 7, all));
}

SCENARIO(pitches_align_a_buffer_map_to_the_largest_type, driven) {
  CHECK(reinterpret_cast<std::uintptr_t>(cl.map(cl.buffer(1), CL_MAP_READ)) % 256 == 128);
}

SCENARIO(pitches_never_align_a_buffer_map_further, driven) {
  CHECK(reinterpret_cast<std::uintptr_t>(cl.map(cl.buffer(1), CL_MAP_READ)) % 256 >= 128);
}

SCENARIO(poison_fills_new_objects_and_no_query_shows_it, driven) {
  constexpr size_t kLarge = 9 << 20;
  cl_mem buffer = cl.blank_buffer(kLarge, CL_MEM_READ_ONLY);
  CHECK(cl.holds(buffer, kPoison) && cl.holds(buffer, kPoison, kLarge - kBytes));
  CHECK(info_of<cl_mem_flags>(buffer, CL_MEM_FLAGS) == CL_MEM_READ_ONLY);
  CHECK(!(info_of<cl_mem_flags>(Device::sub_buffer(buffer, 0, kBytes), CL_MEM_FLAGS) & CL_MEM_COPY_HOST_PTR));
  CHECK(cl.image_holds(cl.image(0, {CL_MEM_OBJECT_IMAGE2D, kSide, kSide}), kPoison));
  double number = 0;
  cl.read(buffer, &number, {.bytes = sizeof number});
  CHECK(std::isnan(number));
}

SCENARIO(poison_fills_new_svm, driven) { CHECK(cl.svm_holds(cl.svm(), kPoison)); }

SCENARIO(poison_fills_an_invalidating_map_and_an_ended_one, driven) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
  CHECK(all_equal(mapped, kPoison));
  set_all(mapped, 2);
  cl.start_unmap(buffer, mapped);
  CHECK(all_equal(mapped, kPoison) && cl.holds(buffer, 2));
}

SCENARIO(poison_fills_a_very_large_map_now_and_then, driven) {
  constexpr size_t kVeryLarge = 33 << 20;
  const cl_mem planes[] = {cl.buffer(1, kVeryLarge), cl.buffer(1, kVeryLarge), cl.buffer(1, kVeryLarge)};
  for (int call = 1; call <= 4; ++call) {
    for (cl_mem buffer : planes) {
      int* mapped = cl.map(buffer, CL_MAP_WRITE_INVALIDATE_REGION, {.bytes = kVeryLarge});
      CHECK((mapped[0] == kPoison) == std::has_single_bit(static_cast<unsigned>(call)));
      mapped[0] = call;
      cl.start_unmap(buffer, mapped);
      cl.finish();
    }
  }
}

SCENARIO(delay_and_poison_fill_the_destination_of_a_pending_read, driven) {
  int* results = host_ints(cl, 0);
  cl.start_read(cl.buffer(1), results);
  CHECK(all_equal(results, kPoison));
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(delay_keeps_flushed_results_until_the_wait, driven) {
  int* first = host_ints(cl, 0);
  int* second = host_ints(cl, 0);
  Event read;
  cl.start_read(cl.buffer(1), first, {.done = &read});
  cl.start_read(cl.buffer(2), second);
  cl.dawdle();
  CHECK(all_equal(first, 0));
  read.wait();
  cl.dawdle();
  CHECK(all_equal(first, 1) && all_equal(second, 0));
  cl.finish();
}

SCENARIO(delay_takes_a_source_late, driven) {
  int* source = host_ints(cl, 1);
  cl_mem buffer = cl.buffer(0);
  cl.start_write(buffer, source);
  cl.dawdle();
  set_all(source, 2);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(poison_leaves_a_map_once_a_later_command_runs, driven) {
  cl_mem buffer = cl.buffer(1);
  Event launched;
  const Gate gate(cl);
  int* mapped = cl.start_map(buffer, CL_MAP_READ, {.after = gate});
  cl.start_fill(cl.buffer(0), 1, {.done = &launched});
  const Callback callback(
      launched, [&] { CHECK(all_equal(mapped, 1)); }, CL_RUNNING);
  gate.open();
  CHECK_CL(clFlush(cl.queue));
}

SCENARIO(poison_spares_maps_past_a_limit_of_pending_ones, driven) {
  const Gate gate(cl);
  cl.marker({.after = gate});
  for (int count = 0; count < 70; ++count) {
    const int* mapped = cl.start_map(cl.buffer(1, kPage), CL_MAP_READ, {.bytes = kPage});
    CHECK((mapped[0] == kPoison) == (count < 64));
  }
  gate.open();
}

SCENARIO(delay_lets_only_flushed_work_go_on, driven) {
  Event filled;
  cl.start_fill(cl.buffer(0), 1, {.done = &filled});
  Latch called;
  const Callback callback(filled, [&] { called.set(); });
  for (int poll = 0; poll < 50; ++poll) CHECK(usleep(1000) == 0 && filled.status() > CL_RUNNING);
  CHECK_CL(clFlush(cl.queue));
  called.wait();

  Event polled;
  cl.start_fill(cl.buffer(0), 1, {.done = &polled});
  cl.dawdle();
  CHECK(polled.status() != CL_COMPLETE);
  polled.poll_until_complete();
}

SCENARIO(delay_runs_unordered_commands_in_reverse, driven) {
  cl_command_queue queue = cl.out_of_order_queue();
  cl_mem buffer = cl.buffer(0);
  for (int value = 1; value <= 20; ++value) cl.start_fill(buffer, value, {.on = queue});
  cl.finish(queue);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(delay_lets_flushed_work_go_on_in_the_end, driven) {
  int* results = host_ints(cl, 0);
  cl.start_read(cl.buffer(1), results);
  CHECK_CL(clFlush(cl.queue));
  while (__atomic_load_n(&results[kCount - 1], __ATOMIC_RELAXED) == 0) usleep(10'000);
  cl.finish();
}

// Each of these is right, and test_harsh.py runs it with all liberties like any other scenario.

SCENARIO(endless_commands_and_releases_with_no_wait) {
  cl_mem kept = cl.buffer(0, kPage);
  for (int round = 0; round < 6000; ++round) {
    cl_mem temporary = cl.buffer(round, kPage);
    cl.start_copy(temporary, kept, {.bytes = kPage});
    CHECK_CL(clReleaseMemObject(temporary));
  }
  CHECK(cl.holds(kept, 5999, 0, kPage));
}

SCENARIO(threads_block_on_one_queue_at_once) {
  const auto work = [&] {
    cl_mem buffer = cl.buffer(0, kPage);
    for (int round = 0; round < 300; ++round) {
      cl.start_fill(buffer, round, {.bytes = kPage});
      if (round % 2 == 0) cl.finish();
      CHECK(cl.holds(buffer, round, 0, kPage));
    }
  };
  const Thread first(work);
  const Thread second(work);
  work();
}

SCENARIO(parts_of_a_volume_are_walked_by_their_pitches) {
  int* pixels = host_ints(cl, 0);
  for (int index = 0; index < 17 * 8 * 4; ++index) pixels[index] = index;
  cl_mem image = cl.image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE3D, 17, 8, 4}, pixels);
  for (size_t width = 14; width <= 17; ++width) {
    const MappedImage mapped = cl.map_image(image, CL_MAP_READ, {.width = width, .height = 4, .depth = 4});
    CHECK(mapped.row(3, 2)[5] == (2 * 8 + 3) * 17 + 5);
    cl.start_unmap(image, mapped.start);
  }
  cl.finish();
}

SCENARIO(callback_asks_for_the_times_of_its_own_event) {
  cl_command_queue queue = clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  Event filled;
  const Gate gate(cl);
  cl.start_fill(cl.buffer(0), 1, {.on = queue, .after = gate, .done = &filled});
  CHECK_CL(clFlush(queue));
  const Callback callback(filled, [&] {
    cl_ulong end = 0;
    CHECK_CL(clGetEventProfilingInfo(filled, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  });
  gate.open();
}

SCENARIO(pitches_tell_a_map_from_that_of_a_buffer_over_it, driven) {
  cl_mem outer = cl.buffer(1, kBytes, CL_MEM_ALLOC_HOST_PTR);
  int* pinned = cl.map(outer, kReadWrite);
  cl_mem inner = cl.buffer_over(pinned);
  cl.start_unmap(inner, cl.map(inner, CL_MAP_READ));
  cl.finish();
  CHECK_CL(clReleaseMemObject(inner));
  set_all(pinned, 2);
  cl.start_unmap(outer, pinned);
  CHECK(cl.holds(outer, 2));
}
