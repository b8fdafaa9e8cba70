// Several pending transfers on the same host bytes. Behind a gate, a call that waited for the driver would hang.
#include "support/scenario.h"

namespace {

constexpr size_t kQuarter = kCount / 4;

}  // namespace

SCENARIO(later_read_into_the_same_memory_wins, anywhere) {
  int* ints = host_ints(cl, 0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.after = gate});
  cl.start_read(cl.buffer(2), ints);
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 2));
}

SCENARIO(reads_overlap_in_part, anywhere) {
  int* ints = host_ints(cl, 0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints + kQuarter, {.bytes = kHalf, .after = gate});
  cl.start_read(cl.buffer(2), ints, {.bytes = kHalf});
  cl.start_read(cl.buffer(3), ints + kMiddle + 7, {.bytes = kHalf - 28});
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 2, kMiddle) && all_equal(ints + kMiddle, 1, 7) &&
        all_equal(ints + kMiddle + 7, 3, kMiddle - 7));
}

SCENARIO(small_read_inside_a_large_one) {
  int* ints = heap_ints(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.after = gate});
  cl.start_read(cl.buffer(2), ints + kMiddle, {.bytes = 4});
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 1, kMiddle) && ints[kMiddle] == 2 && all_equal(ints + kMiddle + 1, 1, kMiddle - 1));
}

SCENARIO(large_read_over_a_small_one) {
  int* ints = heap_ints(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(2), ints + kMiddle, {.bytes = 4, .after = gate});
  cl.start_read(cl.buffer(1), ints);
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 1));
}

SCENARIO(blocking_read_over_a_pending_one) {
  int* ints = heap_ints(0);
  cl.start_read(cl.buffer(1), ints + kQuarter, {.bytes = kHalf});
  cl.read(cl.buffer(2), ints, {.bytes = kHalf});
  CHECK(all_equal(ints, 2, kMiddle) && all_equal(ints + kMiddle, 1, kQuarter));
}

SCENARIO(write_takes_its_data_from_a_pending_read, anywhere) {
  int* ints = host_ints(cl, 0);
  cl_mem target = cl.buffer(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.after = gate});
  cl.start_write(target, ints);  // maybe note or warning: driver-hazard
  gate.open();
  CHECK(cl.holds(target, 1) && all_equal(ints, 1));
}

SCENARIO(write_takes_part_of_its_data_from_pending_reads, anywhere) {
  int* ints = host_ints(cl, 5);
  cl_mem target = cl.buffer(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints + 10, {.bytes = kHalf, .after = gate});
  cl.start_read(cl.buffer(2), ints + kCount - 1, {.bytes = 4});
  cl.start_write(target, ints);  // maybe note or warning: driver-hazard
  gate.open();
  CHECK(cl.holds(target, 5, 0, 40) && cl.holds(target, 1, 40, kHalf));
  CHECK(cl.holds(target, 5, kHalf + 40, kHalf - 44) && cl.holds(target, 2, kBytes - 4, 4));
}

SCENARIO(read_lands_on_the_source_of_a_pending_write, anywhere) {
  int* ints = host_ints(cl, 5);
  cl_mem target = cl.buffer(0);
  Gate gate(cl);
  cl.start_write(target, ints, {.after = gate});
  cl.start_read(cl.buffer(1), ints + kQuarter, {.bytes = kHalf});
  gate.open();
  CHECK(cl.holds(target, 5));
  CHECK(all_equal(ints, 5, kQuarter) && all_equal(ints + kQuarter, 1, kMiddle));
}

SCENARIO(one_int_relayed_through_many_buffers) {
  int relay = 0;
  cl_mem buffers[6] = {cl.buffer(7, 4)};
  Gate gate(cl);
  cl.barrier({.after = gate});
  for (size_t i = 1; i < 6; ++i) {
    buffers[i] = cl.buffer(0, 4);
    cl.start_read(buffers[i - 1], &relay, {.bytes = 4});
    cl.start_write(buffers[i], &relay, {.bytes = 4});  // maybe note or warning: driver-hazard
  }
  gate.open();
  CHECK(cl.holds(buffers[5], 7, 0, 4) && relay == 7);
}

SCENARIO(rect_and_image_transfers_follow_a_pending_read) {
  int* ints = heap_ints(0);
  cl_mem image = cl.image(0);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.after = gate});
  cl.start_read_rect(cl.buffer(2), ints, {.width = 64}, {.row = kRow});
  cl.start_write_image(image, ints);  // maybe note or warning: driver-hazard
  gate.open();
  CHECK(cl.image_holds(image, 2, {.width = 16}) && cl.image_holds(image, 1, {.x = 16, .width = kSide - 16}));
}

SCENARIO(relay_between_queues_by_event) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(0);
  cl_mem target = cl.buffer(0);
  Gate gate(cl);
  Event fetched;
  cl.start_read(cl.buffer(1), ints, {.after = gate, .done = &fetched});
  cl.start_write(target, ints, {.on = other, .after = fetched});  // maybe note or warning: driver-hazard
  gate.open();
  CHECK_CL(clFlush(cl.queue));
  fetched.wait();
  CHECK(all_equal(ints, 1));
  cl.finish(other);
  CHECK(cl.holds(target, 1));
}

SCENARIO(write_enqueued_first_is_gated_behind_the_read) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(0);
  cl_mem target = cl.buffer(0);
  Gate fetched(cl);
  cl.start_write(target, ints, {.on = other, .after = fetched});
  cl.start_read(cl.buffer(1), ints);
  cl.finish();
  fetched.open();
  cl.finish(other);
  CHECK(cl.holds(target, 1));
}

SCENARIO(finished_part_is_usable_while_the_rest_is_pending, off_stack) {
  int* ints = host_ints(cl, 0);
  Event first;
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.done = &first});
  CHECK_CL(clFlush(cl.queue));
  cl.start_read(cl.buffer(2), ints + kMiddle + 1, {.bytes = kHalf - 4, .after = gate});
  first.wait();
  CHECK(all_equal(ints, 1, kMiddle + 1));
  set_all(ints, 3, kMiddle + 1);
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 3, kMiddle + 1) && all_equal(ints + kMiddle + 1, 2, kMiddle - 1));
}

SCENARIO(adjacent_reads_finish_in_reverse) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(0);
  const size_t split = kMiddle + 3;
  Gate gate(cl);
  cl.start_read(cl.buffer(1), ints, {.bytes = split * sizeof(int), .after = gate});
  cl.start_read(cl.buffer(2), ints + split, {.on = other, .bytes = kBytes - split * sizeof(int)});
  cl.finish(other);
  CHECK(all_equal(ints + split, 2, kCount - split));
  ints[split] = 3;
  gate.open();
  cl.finish();
  CHECK(all_equal(ints, 1, split) && ints[split] == 3);
}

SCENARIO(two_queues_upload_one_source) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(4);
  cl_mem first = cl.buffer(0);
  cl_mem second = cl.buffer(0);
  cl.start_write(first, ints);
  cl.start_write(second, ints + 9, {.on = other, .bytes = kHalf});
  cl.finish(other);
  CHECK(cl.holds(first, 4) && cl.holds(second, 4, 0, kHalf));
  set_all(ints, 0);
}

SCENARIO(only_the_first_of_two_reads_into_one_array_awaited) {
  int* ints = heap_ints(0);
  Event first;
  cl.start_read(cl.buffer(1), ints, {.done = &first});
  cl.start_read(cl.buffer(2), ints);
  first.wait();
  use(ints[kMiddle]);  // error: read-not-ready
  cl.finish();
  CHECK(all_equal(ints, 2));
}

SCENARIO(read_after_write_of_one_array_not_awaited) {
  int* ints = heap_ints(0);
  Event uploaded;
  cl.start_write(cl.buffer(1), ints, {.done = &uploaded});
  cl.start_read(cl.buffer(2), ints);
  uploaded.wait();
  use(ints[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(unordered_reads_share_one_byte, anywhere) {
  cl_command_queue other = cl.new_queue();
  char* bytes = reinterpret_cast<char*>(host_ints(cl, 0));
  cl.start_read(cl.buffer(1), bytes, {.bytes = kHalf});
  cl.start_read(cl.buffer(2), bytes + kHalf - 1, {.on = other, .bytes = kHalf});  // error: host-range-race
  cl.finish(other);
}

SCENARIO(unordered_read_lands_on_a_source) {
  cl_command_queue unordered = cl.out_of_order_queue();
  int* ints = heap_ints(0);
  cl.start_write(cl.buffer(1), ints, {.on = unordered});
  cl.start_read(cl.buffer(2), ints, {.on = unordered});  // error: host-range-race
  cl.finish(unordered);
}

SCENARIO(download_over_its_own_upload_loaded_early, stepping) {
  cl_mem buffer = cl.buffer(0);
  int* data = heap_ints(4);
  cl.start_write(buffer, data, {.bytes = 100'000});
  cl.launch(cl.kernel(Kernel::increment, buffer));
  cl.start_read(buffer, data, {.bytes = 100'000});
  use(data[0]);  // error: read-not-ready
  cl.finish();
  CHECK(data[0] == 5 && data[24'999] == 5 && data[25'000] == 4);
}

SCENARIO(later_read_puts_back_the_old_bytes, pocl_only) {
  int* data = heap_ints(1);
  Gate first(cl);
  Gate second(cl);
  Event overwritten;
  cl.start_read(cl.buffer(2), data, {.bytes = kBytes / 2, .after = first, .done = &overwritten});
  cl.start_read(cl.buffer(1), data, {.bytes = kBytes / 4, .after = second});
  cl.start_write(cl.buffer(0), data);  // maybe note or warning: driver-hazard
  first.open();
  overwritten.wait();
  second.open();
  cl.finish();
  CHECK(data[0] == 1 && data[kCount / 4] == 2 && data[kCount / 2] == 1);
}
