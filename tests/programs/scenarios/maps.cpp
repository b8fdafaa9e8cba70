// Maps of ordinary buffers and their sub-buffers.
#include "support/extensions.h"
#include "support/kernels.h"
#include "support/scenario.h"

SCENARIO(store_through_stale_pointer) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  cl.start_unmap(buffer, mapped);
  cl.finish();
  mapped[kCount - 1] = 2;  // error: use-after-unmap
}

SCENARIO(stale_pointer_of_one_int_map) {
  cl_mem buffer = cl.buffer(1, sizeof(int));
  int* mapped = cl.map(buffer, CL_MAP_READ, {.bytes = sizeof(int)});
  cl.start_unmap(buffer, mapped);
  use(*mapped);  // error: use-after-unmap
}

SCENARIO(stale_pointer_into_large_pinned_buffer) {
  const size_t bytes = 32 * kBytes;
  cl_mem buffer = cl.buffer(1, bytes, CL_MEM_ALLOC_HOST_PTR);
  int* mapped = cl.map(buffer, kReadWrite, {.bytes = bytes});
  cl.start_unmap(buffer, mapped);
  use(mapped[17 * kCount]);  // error: use-after-unmap
}

SCENARIO(stale_pointer_of_sub_buffer) {
  cl_mem tail = cl.sub_buffer(cl.buffer(1), kHalf, kHalf);
  int* mapped = cl.map(tail, CL_MAP_READ, {.offset = 36, .bytes = 1000});
  cl.start_unmap(tail, mapped);
  use(mapped[3]);  // error: use-after-unmap
}

SCENARIO(stale_pointer_while_mapped_anew) {
  cl_mem buffer = cl.buffer(1);
  int* old = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, old);
  int* current = cl.map(buffer, CL_MAP_READ);
  use(old[kMiddle]);  // error: use-after-unmap
  CHECK(all_equal(current, 1));
  cl.start_unmap(buffer, current);
}

SCENARIO(stale_pointer_after_release, may_crash) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  cl.finish();
  CHECK_CL(clReleaseMemObject(buffer));
  use(mapped[kMiddle]);  // error: use-after-unmap
}

SCENARIO(stale_pointer_in_a_loop_is_one_finding) {
  cl_mem buffer = cl.buffer(1);
  for (int round = 0; round < 50; ++round) {
    int* mapped = cl.map(buffer, CL_MAP_READ);
    cl.start_unmap(buffer, mapped);
    for (size_t i = 0; i < kCount; i += 500) use(mapped[i]);  // error: use-after-unmap
  }
}

SCENARIO(stale_pointer_in_memcpy) {
  cl_mem buffer = cl.buffer(1);
  int* copy = heap_ints(0);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  std::memcpy(copy, mapped, kBytes);  // error: use-after-unmap
  std::free(copy);
}

SCENARIO(stale_pointer_as_read_destination) {
  cl_mem staging = cl.buffer(0);
  int* mapped = cl.map(staging, CL_MAP_WRITE);
  cl.start_unmap(staging, mapped);
  cl.read(cl.buffer(1), mapped);  // error: use-after-unmap
}

SCENARIO(stale_pointer_as_creation_source) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, kBytes, mapped, nullptr);  // error: use-after-unmap
}

SCENARIO(unmap_overtakes_transfer_through_map) {
  cl_command_queue uploads = cl.new_queue();
  cl_mem staging = cl.buffer(1);
  int* mapped = cl.map(staging, CL_MAP_READ);
  cl.start_write(cl.buffer(0), mapped, {.on = uploads});
  cl.dawdle(uploads);
  cl.start_unmap(staging, mapped);  // error: use-after-unmap
  cl.finish(uploads);
}

SCENARIO(transfer_from_map_then_unmap_in_order) {
  cl_mem staging = cl.blank_buffer(kBytes, CL_MEM_ALLOC_HOST_PTR);
  cl_mem target = cl.buffer(0);
  int* mapped = cl.map(staging, kReadWrite);
  set_all(mapped, 5);
  cl.start_write(target, mapped);
  cl.start_unmap(staging, mapped);
  CHECK(cl.holds(target, 5));
}

SCENARIO(transfer_into_map_then_unmap_in_order) {
  cl_mem staging = cl.buffer(0);
  int* mapped = cl.map(staging, CL_MAP_WRITE);
  Gate gate(cl);
  cl.start_read(cl.buffer(5), mapped, {.after = gate});
  cl.start_unmap(staging, mapped);
  gate.open();
  CHECK(cl.holds(staging, 5));
}

SCENARIO(transfer_into_small_map_then_unmap_in_order) {
  cl_mem staging = cl.buffer(0, 64);
  int* mapped = cl.map(staging, CL_MAP_WRITE, {.bytes = 64});
  Gate gate(cl);
  cl.start_read(cl.buffer(5), mapped, {.bytes = 64, .after = gate});
  cl.start_unmap(staging, mapped);
  gate.open();
  CHECK(cl.holds(staging, 5, 0, 64));
}

SCENARIO(pending_map_feeds_transfer_in_order) {
  cl_mem source = cl.buffer(0, 400);
  cl_mem target = cl.buffer(0, 400);
  Gate gate(cl);
  cl.start_fill(source, 5, {.bytes = 400, .after = gate});
  int* mapped = cl.start_map(source, CL_MAP_READ, {.bytes = 400});
  cl.start_write(target, mapped, {.bytes = 400});
  gate.open();
  CHECK(cl.holds(target, 5, 0, 400));
  cl.start_unmap(source, mapped);
}

SCENARIO(gate_on_unmap_extends_the_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  Gate filled(cl);
  cl.start_unmap(buffer, mapped, {.after = filled});
  set_all(mapped, 2);
  filled.open();
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(gate_on_unmap_extends_a_small_map) {
  cl_mem buffer = cl.buffer(1, 40);
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.bytes = 40});
  Gate filled(cl);
  cl.barrier({.after = filled});
  cl.start_unmap(buffer, mapped);
  set_all(mapped, 2, 10);
  filled.open();
  CHECK(cl.holds(buffer, 2, 0, 40));
}

SCENARIO(map_ends_when_the_gate_on_its_unmap_opens) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  Gate filled(cl);
  cl.start_unmap(buffer, mapped, {.after = filled});
  mapped[0] = 2;
  filled.open();
  mapped[1] = 2;  // error: use-after-unmap
}

SCENARIO(pending_map_loaded_long_after) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.start_map(buffer, CL_MAP_READ);
  cl.dawdle();
  use(mapped[kCount - 1]);  // error: map-not-ready
  cl.finish();
  CHECK(all_equal(mapped, 1));
  cl.start_unmap(buffer, mapped);
}

SCENARIO(pending_small_map_stored_to) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.start_map(buffer, CL_MAP_WRITE_INVALIDATE_REGION, {.offset = 100, .bytes = 8});
  mapped[1] = 2;  // error: map-not-ready
  cl.finish();
  cl.start_unmap(buffer, mapped);
}

SCENARIO(pending_map_touched_behind_a_gate) {
  cl_mem buffer = cl.buffer(1);
  Gate gate(cl);
  cl.start_fill(buffer, 2, {.after = gate});
  int* mapped = cl.start_map(buffer, CL_MAP_READ);
  use(mapped[0]);  // error: map-not-ready
  gate.open();
  cl.finish();
  CHECK(all_equal(mapped, 2));
  cl.start_unmap(buffer, mapped);
}

SCENARIO(only_the_first_of_two_maps_awaited) {
  cl_mem first = cl.buffer(1);
  cl_mem second = cl.buffer(2);
  Event first_ready;
  int* a = cl.start_map(first, CL_MAP_READ, {.done = &first_ready});
  int* b = cl.start_map(second, CL_MAP_READ);
  first_ready.wait();
  CHECK(all_equal(a, 1));
  use(b[0]);  // error: map-not-ready
  cl.finish();
}

SCENARIO(last_of_many_maps_blocks) {
  constexpr size_t kParts = 8;
  cl_mem buffer = cl.buffer(0);
  cl.start_fill(buffer, 3);
  int* parts[kParts];
  for (size_t i = 0; i < kParts; ++i) {
    const How part = {.offset = i * 1000, .bytes = 1000};
    parts[i] = i + 1 < kParts ? cl.start_map(buffer, CL_MAP_READ, part) : cl.map(buffer, CL_MAP_READ, part);
  }
  for (int* part : parts) CHECK(all_equal(part, 3, 250));
  for (int* part : parts) cl.start_unmap(buffer, part);
}

SCENARIO(load_far_past_the_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ, {.bytes = kPage});
  use(mapped[kMiddle]);  // error: map-out-of-bounds
  cl.start_unmap(buffer, mapped);
}

SCENARIO(load_before_the_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ, {.offset = kHalf, .bytes = kHalf});
  use(mapped[-3000]);  // error: map-out-of-bounds
  cl.start_unmap(buffer, mapped);
}

SCENARIO(store_just_past_an_odd_sized_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.offset = 200, .bytes = 100});
  mapped[25] = 2;
  cl.start_unmap(buffer, mapped);  // error: map-out-of-bounds
}

SCENARIO(store_just_before_a_large_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.offset = 200, .bytes = kBytes - 400});  // error: map-out-of-bounds
  mapped[-1] = 2;
  cl.start_unmap(buffer, mapped);
}

SCENARIO(transfer_longer_than_the_map) {
  cl_mem staging = cl.buffer(1);
  int* mapped = cl.map(staging, CL_MAP_READ, {.bytes = kHalf});
  cl.write(cl.buffer(0), mapped, {.bytes = kHalf + 4});  // error: map-out-of-bounds
  cl.start_unmap(staging, mapped);
}

SCENARIO(write_maps_side_by_side_in_one_page) {
  cl_mem buffer = cl.buffer(1);
  int* left = cl.map(buffer, CL_MAP_WRITE, {.offset = 4, .bytes = kHalf + 96});
  int* right = cl.map(buffer, CL_MAP_WRITE, {.offset = kHalf + 100, .bytes = 100});
  set_all(right, 3, 25);
  set_all(left, 2, kMiddle + 24);
  cl.start_unmap(buffer, right);
  cl.start_unmap(buffer, left);
  CHECK(cl.holds(buffer, 1, 0, 4));
  CHECK(cl.holds(buffer, 2, 4, kHalf + 96));
  CHECK(cl.holds(buffer, 3, kHalf + 100, 100));
  CHECK(cl.holds(buffer, 1, kHalf + 200, kHalf - 200));
}

SCENARIO(string_functions_up_to_the_end_of_a_map) {
  cl_mem buffer = cl.buffer(0);
  char* text = reinterpret_cast<char*>(cl.map(buffer, kReadWrite, {.offset = kPage - 13, .bytes = 13}));
  std::memcpy(text, "twelve chars", 13);
  CHECK(std::strlen(text) == 12 && std::strchr(text, 'z') == nullptr);
  cl.start_unmap(buffer, text);
}

SCENARIO(store_through_small_read_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ, {.offset = 8, .bytes = 16});
  mapped[2] += 1;  // error: map-read-only-write
  cl.start_unmap(buffer, mapped);
}

SCENARIO(read_command_into_read_map) {
  cl_mem staging = cl.buffer(1);
  int* mapped = cl.map(staging, CL_MAP_READ);
  cl.read(cl.buffer(2), mapped);  // error: map-read-only-write
  cl.start_unmap(staging, mapped);
}

SCENARIO(write_map_holds_current_data) {
  cl_mem buffer = cl.buffer(1);
  cl.start_fill(buffer, 4);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  CHECK(all_equal(mapped, 4));
  mapped[0] = 5;
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 5, 0, 4) && cl.holds(buffer, 4, 4, kBytes - 4));
}

SCENARIO(map_without_flags_may_be_written, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, 0);
  set_all(mapped, 2);
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(write_map_inside_read_map) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_READ);
  cl.map(buffer, CL_MAP_WRITE, {.offset = 400, .bytes = 4});  // error: map-overlap
}

SCENARIO(maps_of_parent_and_sub_buffer_overlap) {
  cl_mem parent = cl.buffer(1);
  cl.map(cl.sub_buffer(parent, kHalf, kHalf), CL_MAP_WRITE, {.bytes = 64});
  cl.map(parent, CL_MAP_READ, {.offset = kHalf + 60, .bytes = 64});  // error: map-overlap
}

SCENARIO(maps_of_overlapping_siblings) {
  cl_mem parent = cl.buffer(1);
  cl.map(cl.sub_buffer(parent, 0, 2 * kPage), CL_MAP_WRITE, {.bytes = 2 * kPage});
  cl.map(cl.sub_buffer(parent, kPage, 2 * kPage), CL_MAP_WRITE, {.bytes = 2 * kPage});  // error: map-overlap
}

SCENARIO(same_region_mapped_three_times_for_reading) {
  cl_mem buffer = cl.buffer(1);
  int* maps[] = {cl.map(buffer, CL_MAP_READ), cl.map(buffer, CL_MAP_READ), cl.map(buffer, CL_MAP_READ)};
  for (int* mapped : maps) {
    CHECK(all_equal(mapped, 1));
    cl.start_unmap(buffer, mapped);
  }
}

SCENARIO(unmap_and_map_again_without_a_wait) {
  cl_mem buffer = cl.buffer(0);
  for (int round = 0; round < 300; ++round) {
    int* mapped = cl.map(buffer, kReadWrite);
    CHECK(mapped[0] == round && mapped[kCount - 1] == round);
    mapped[0] = mapped[kCount - 1] = round + 1;
    cl.start_unmap(buffer, mapped);
  }
}

SCENARIO(read_command_on_write_mapped_buffer) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_WRITE);
  cl.read(buffer, heap_ints(0));  // error: command-on-mapped
}

SCENARIO(fill_of_read_mapped_buffer) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_READ);
  cl.start_fill(buffer, 2);  // error: command-on-mapped
}

SCENARIO(fill_beside_the_mapped_bytes) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.bytes = 100});
  cl.start_fill(buffer, 2, {.offset = 100, .bytes = 100});  // warning: command-on-mapped
  cl.finish();
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 2, 100, 100));
}

SCENARIO(fill_of_parent_while_sub_buffer_is_mapped) {
  cl_mem parent = cl.buffer(1);
  cl.map(cl.sub_buffer(parent, kHalf, kPage), CL_MAP_READ, {.bytes = kPage});
  cl.start_fill(parent, 2);  // error: command-on-mapped
}

SCENARIO(kernel_reads_write_mapped_buffer) {
  cl_mem input = cl.buffer(1);
  cl.map(input, CL_MAP_WRITE);
  cl.launch(cl.kernel(Kernel::twice, input, cl.buffer(0)));  // error or warning: command-on-mapped
}

SCENARIO(kernel_writes_read_mapped_buffer) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_READ);
  cl.launch(cl.kernel(Kernel::increment, buffer));  // error or warning: command-on-mapped
}

SCENARIO(command_on_other_queue_overtakes_unmap) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  cl.start_unmap(buffer, cl.map(buffer, CL_MAP_WRITE));
  cl.dawdle();
  cl.read(buffer, heap_ints(0), {.on = other});  // error: command-on-mapped
}

SCENARIO(command_on_other_queue_waits_for_unmap) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  set_all(mapped, 2);
  Event unmapped;
  cl.start_unmap(buffer, mapped, {.done = &unmapped});
  CHECK_CL(clFlush(cl.queue));
  int* copy = heap_ints(0);
  cl.read(buffer, copy, {.on = cl.new_queue(), .after = unmapped});
  CHECK(all_equal(copy, 2));
}

SCENARIO(gate_holds_command_until_the_unmap_is_over) {
  cl_command_queue other = cl.new_queue();
  cl_mem input = cl.buffer(1);
  cl_mem output = cl.buffer(0);
  int* mapped = cl.map(input, CL_MAP_WRITE);
  Gate unmapped(cl);
  cl.start_copy(input, output, {.on = other, .after = unmapped});
  set_all(mapped, 2);
  cl.start_unmap(input, mapped);
  cl.finish();
  unmapped.open();
  cl.finish(other);
  CHECK(cl.holds(output, 2));
}

SCENARIO(gate_opens_while_still_mapped) {
  cl_command_queue other = cl.new_queue();
  cl_mem input = cl.buffer(1);
  cl.map(input, CL_MAP_WRITE);
  Gate gate(cl);
  cl.start_copy(input, cl.buffer(0), {.on = other, .after = gate});  // error: command-on-mapped
  gate.open();
  cl.finish(other);
}

SCENARIO(sibling_is_filled_while_the_other_is_mapped) {
  cl_mem parent = cl.buffer(1);
  cl_mem head = cl.sub_buffer(parent, 0, 512);
  cl_mem tail = cl.sub_buffer(parent, 512, kBytes - 512);
  int* mapped = cl.map(head, CL_MAP_WRITE, {.bytes = 512});
  cl.start_fill(tail, 3, {.bytes = kBytes - 512});
  cl.finish();
  set_all(mapped, 2, 128);
  cl.start_unmap(head, mapped);
  CHECK(cl.holds(parent, 2, 0, 512) && cl.holds(parent, 3, 512, kBytes - 512));
}

SCENARIO(small_sibling_is_filled_beside_a_large_map) {
  cl_mem parent = cl.buffer(1);
  cl_mem head = cl.sub_buffer(parent, 0, kBytes - 512);
  cl_mem tail = cl.sub_buffer(parent, kBytes - 512, 512);
  int* mapped = cl.map(head, CL_MAP_WRITE, {.bytes = kBytes - 512});
  cl.start_fill(tail, 3, {.bytes = 512});
  cl.finish();
  set_all(mapped, 2, kCount - 128);
  cl.start_unmap(head, mapped);
  CHECK(cl.holds(parent, 2, 0, kBytes - 512) && cl.holds(parent, 3, kBytes - 512, 512));
}

constexpr size_t kSibling = 1025 * 1024;

// They share a page, of a parent so large that a view is the driver's own pages.
struct Siblings {
  cl_mem left;
  cl_mem right;
};

static Siblings large_siblings(const Device& cl) {
  cl_mem parent = cl.blank_buffer(4 << 20);
  cl.start_fill(parent, 0, {.bytes = 4 << 20});
  cl.finish();
  return {cl.sub_buffer(parent, 0, kSibling), cl.sub_buffer(parent, kSibling, kSibling)};
}

SCENARIO(store_past_a_map_whose_sibling_is_read) {
  const auto [left, right] = large_siblings(cl);
  int* mapped = cl.map(left, CL_MAP_WRITE, {.bytes = kSibling});
  mapped[kSibling / sizeof(int)] = 2;
  cl.read(right, heap_ints(0));
  cl.start_unmap(left, mapped);  // error: map-out-of-bounds
}

SCENARIO(sibling_of_a_map_is_filled_by_an_unknown_command, extended) {
  const auto [left, right] = large_siblings(cl);
  cl_command_queue other = cl.new_queue();
  const Gate gate(cl);
  const int seven = 7;
  const auto fill = LIKE(clEnqueueFillBuffer, "clEnqueueFillTEST");
  CHECK_CL(fill(other, right, &seven, sizeof seven, 0, kPage, 1, &gate.handle, nullptr));
  int* mapped = cl.map(left, CL_MAP_READ, {.bytes = kSibling});
  gate.open();
  cl.finish(other);
  cl.start_unmap(left, mapped);
  CHECK(cl.holds(right, 7, 0, kPage));
}

SCENARIO(sibling_of_a_map_is_written_by_a_blocking_call_that_may_return_early) {
  const auto [left, right] = large_siblings(cl);
  cl_command_queue other = cl.new_queue();
  cl_mem ballast = cl.blank_buffer(32 << 20);
  for (int round = 1; round <= 4; ++round) {
    cl.start_fill(ballast, round, {.on = other, .bytes = 32 << 20});
    cl.write(right, heap_ints(round), {.on = other, .bytes = 64});
    int* mapped = cl.map(left, CL_MAP_READ, {.bytes = kSibling});
    cl.finish(other);
    cl.start_unmap(left, mapped);
    CHECK(cl.holds(right, round, 0, 64));
  }
}

SCENARIO(sibling_of_a_map_is_written_through_const) {
  constexpr Source kCast{HERE, R"(
    kernel void run(global const int* data) { ((global int*)data)[get_global_id(0)] = 7; }
  )"};
  const auto [left, right] = large_siblings(cl);
  int* mapped = cl.map(left, CL_MAP_READ, {.bytes = kSibling});
  launch_group(cl, with(kCast.kernel(cl), {right}));
  cl.finish();
  cl.start_unmap(left, mapped);
  CHECK(cl.holds(right, 7, 0, kGroupBytes));
}

SCENARIO(sibling_of_a_map_is_filled_by_a_command_that_is_no_longer_checked) {
  cl_kernel signal = cl.svm_kernel(Kernel::set_to_nine, cl.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS));
  const auto [left, right] = large_siblings(cl);
  cl_command_queue other = cl.new_queue();
  const Gate gate(cl);
  cl.start_fill(right, 7, {.on = other, .bytes = kSibling, .after = gate});
  cl.launch(signal, {.on = other});
  int* mapped = cl.map(left, CL_MAP_READ, {.bytes = kSibling});
  gate.open();
  cl.finish(other);
  cl.start_unmap(left, mapped);
  CHECK(cl.holds(right, 7, 0, kSibling));
}

SCENARIO(sibling_of_a_map_is_written_by_blocking_calls_of_another_thread) {
  const Siblings siblings = large_siblings(cl);
  cl_command_queue other = cl.new_queue();
  const int* sources[] = {heap_ints(1, kSibling), heap_ints(2, kSibling)};
  const Thread writer([&] {
    for (int round = 0; round < 200; ++round)
      cl.write(siblings.right, sources[round % 2], {.on = other, .bytes = kSibling});
  });
  for (int round = 0; round < 60; ++round) {
    int* mapped = cl.map(siblings.left, CL_MAP_READ, {.bytes = kSibling});
    CHECK(mapped[0] == 0);
    cl.start_unmap(siblings.left, mapped);
    cl.finish();
  }
}

SCENARIO(sibling_is_filled_beside_a_map_that_follows_many_fills) {
  const auto [left, right] = large_siblings(cl);
  for (size_t page = 0; page < 100; ++page) cl.start_fill(left, 1, {.offset = page * kPage, .bytes = kPage});
  Event ready;
  const Gate gate(cl);
  int* mapped = cl.start_map(left, CL_MAP_READ, {.bytes = kSibling, .done = &ready});
  cl.start_fill(right, 7, {.bytes = kSibling, .after = gate});
  ready.wait();
  gate.open();
  CHECK(mapped[0] == 1);
  cl.finish();
  cl.start_unmap(left, mapped);
  cl.finish();
}

SCENARIO(readers_of_a_read_mapped_buffer) {
  cl_mem input = cl.buffer(4);
  cl_mem output = cl.buffer(0);
  int* mapped = cl.map(input, CL_MAP_READ);
  cl.start_copy(input, output);
  CHECK(cl.holds(output, 4));
  cl.launch(cl.kernel(Kernel::twice_not_const, input, output));
  CHECK(all_equal(mapped, 4));
  CHECK(cl.holds(output, 8));
  cl.start_unmap(input, mapped);
}

SCENARIO(argument_set_while_mapped) {
  cl_mem buffer = cl.buffer(0);
  int* mapped = cl.map(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
  cl_kernel increment = cl.kernel(Kernel::increment, buffer);
  set_all(mapped, 6);
  cl.start_unmap(buffer, mapped);
  cl.launch(increment);
  CHECK(cl.holds(buffer, 7));
}

SCENARIO(second_unmap_of_one_map) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  cl.finish();
  CHECK(clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS) == CL_INVALID_VALUE);  // error: unmap-bad-pointer
}

SCENARIO(unmap_with_another_objects_pointer) {
  cl_mem first = cl.buffer(1);
  cl_mem second = cl.buffer(2);
  int* mapped = cl.map(first, CL_MAP_READ);
  CHECK(clEnqueueUnmapMemObject(cl.queue, second, mapped, NO_EVENTS) == CL_INVALID_VALUE);  // error: unmap-bad-pointer
  CHECK(all_equal(mapped, 1));
  cl.start_unmap(first, mapped);
}

SCENARIO(unmap_of_parent_with_sub_buffers_pointer) {
  cl_mem parent = cl.buffer(1);
  int* mapped = cl.map(cl.sub_buffer(parent, 0, kPage), CL_MAP_READ, {.bytes = kPage});
  clEnqueueUnmapMemObject(cl.queue, parent, mapped, NO_EVENTS);  // error: unmap-bad-pointer
}

SCENARIO(only_the_last_release_of_a_mapped_buffer_counts) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_WRITE, {.bytes = 64});
  CHECK_CL(clRetainMemObject(buffer));
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK_CL(clReleaseMemObject(buffer));  // warning: release-while-mapped
}

SCENARIO(release_right_after_the_unmap_call) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  CHECK(all_equal(mapped, 1));
  cl.start_unmap(buffer, mapped);
  CHECK_CL(clReleaseMemObject(buffer));
}

SCENARIO(launch_of_no_work_items_touches_nothing, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  cl.launch(cl.kernel(Kernel::increment, buffer), {.bytes = 0});
  cl.finish();
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(read_into_a_map_that_is_too_large_for_a_view, pocl_only) {
  // An image is never given shared storage, so this map stays at the driver's address.
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4200, .image_height = 4200};
  cl_mem image = cl.image(CL_MEM_READ_WRITE, shape);
  const MappedImage mapped = cl.map_image(image, kReadWrite, {.width = 4200, .height = 4200});
  Gate gate(cl);
  cl.start_read(cl.buffer(5), mapped.start, {.after = gate});
  cl.start_unmap(image, mapped.start);
  gate.open();
  int pixel = 0;
  cl.start_read_image(image, &pixel, {.x = 3000, .width = 1, .height = 1});
  cl.finish();
  CHECK(pixel == 5);
}
