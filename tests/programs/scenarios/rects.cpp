// Rectangular transfers: only the bytes of the rows count.
#include "support/scenario.h"

namespace {

constexpr Box kLeft = {.width = kRow / 2};
constexpr Box kRight = {.x = kRow / 2, .width = kRow / 2};
constexpr Pitches kSameRows = {.row = kRow};

bool halves_are(const int* ints, int left, int right) {
  for (const int* row = ints; row < ints + kCount; row += kSide) {
    if (!all_equal(row, left, kSide / 2) || !all_equal(row + kSide / 2, right, kSide / 2)) return false;
  }
  return true;
}

void set_right_half(int* ints, int value) {
  for (int* row = ints; row < ints + kCount; row += kSide) set_all(row + kSide / 2, value, kSide / 2);
}

}  // namespace

SCENARIO(gaps_of_pending_rect_read_are_the_programs, anywhere) {
  int* ints = host_ints(cl, 0);
  cl.start_read_rect(cl.buffer(1), ints, kLeft, kSameRows);
  set_right_half(ints, 2);
  cl.finish();
  CHECK(halves_are(ints, 1, 2));
}

SCENARIO(gaps_of_pending_rect_write_are_the_programs, anywhere) {
  int* ints = host_ints(cl, 1);
  cl_mem buffer = cl.buffer(0);
  cl.start_write_rect(buffer, ints, kLeft, kSameRows);
  set_right_half(ints, 2);
  cl.read(buffer, ints);
  CHECK(halves_are(ints, 1, 0));
}

SCENARIO(gaps_between_slices_are_the_programs) {
  int* ints = heap_ints(0);
  cl.start_read_rect(cl.buffer(1), ints, {.width = kRow, .height = 32, .depth = 4}, {.row = kRow, .slice = 64 * kRow});
  for (size_t z = 0; z < 4; ++z) set_all(ints + (64 * z + 32) * kSide, 2, 32 * kSide);
  cl.finish();
  for (size_t y = 0; y < kSide; ++y) CHECK(all_equal(ints + y * kSide, y % 64 < 32 ? 1 : 2, kSide));
}

SCENARIO(interleaved_rect_reads_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(0);
  cl.start_read_rect(cl.buffer(1), ints, kLeft, kSameRows);
  cl.start_read_rect(cl.buffer(2), ints, kRight, kSameRows, {.on = other});
  cl.finish(other);
  CHECK(ints[kMiddle + kSide - 1] == 2);
  cl.finish();
  CHECK(halves_are(ints, 1, 2));
}

SCENARIO(rect_reads_share_one_column) {
  cl_command_queue other = cl.new_queue();
  int* ints = heap_ints(0);
  const Box column = {.x = kRow / 2 - 1, .width = 8};
  cl.start_read_rect(cl.buffer(1), ints, kLeft, kSameRows);
  cl.start_read_rect(cl.buffer(2), ints, column, kSameRows, {.on = other});  // error: host-range-race
  cl.finish(other);
}

SCENARIO(dense_pending_rect_loaded) {
  int* ints = heap_ints(0);
  cl.start_read_rect(cl.buffer(1), ints, {.y = 64, .width = kRow, .height = 128}, kSameRows);
  use(ints[kMiddle]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(long_row_of_pending_rect_loaded) {
  int* ints = heap_ints(0);
  const size_t origin[3] = {};
  const size_t region[3] = {8 * kPage, 4, 1};
  CHECK_CL(clEnqueueReadBufferRect(cl.queue, cl.buffer(1), CL_FALSE, origin, origin, region, 0, 0, 16 * kPage, 0, ints,
                                   NO_EVENTS));
  use(ints[20 * kPage / sizeof(int)]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(row_of_small_pending_rect_source_changed) {
  int* ints = heap_ints(1);
  cl.start_write_rect(cl.buffer(0), ints, {.width = 16, .height = 8}, kSameRows);  // error: write-source-modified
  ints[5 * kSide + 1] = 2;
  cl.finish();
}

SCENARIO(host_origin_carries_rect_past_its_block) {
  int* ints = heap_ints(1, 4 * kRow);
  const Box lowered = {.y = 1, .width = 64, .height = 4};
  cl.start_write_rect(cl.buffer(0), ints, lowered, kSameRows);  // error: host-buffer-overflow
}

SCENARIO(last_row_of_rect_needs_no_padding) {
  int* ints = heap_ints(0, 3 * kRow + 64);
  cl.start_read_rect(cl.buffer(1), ints, {.width = 64, .height = 4}, kSameRows);
  cl.finish();
  CHECK(all_equal(ints + 3 * kSide, 1, 16));
}

SCENARIO(rect_row_pitch_in_ints) {
  const size_t at[3] = {};
  const size_t size[3] = {kRow, 4, 1};
  cl_mem from = cl.buffer(1);
  int* to = heap_ints(0);
  cl_command_queue on = cl.queue;
  clEnqueueReadBufferRect(on, from, CL_TRUE, at, at, size, 0, 0, kSide, 0, to, NO_EVENTS);  // error: pitch-too-small
}

SCENARIO(interleaved_rect_writes_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  cl.start_write_rect(buffer, heap_ints(1), kLeft, kSameRows);
  cl.start_write_rect(buffer, heap_ints(2), kRight, kSameRows, {.on = other});
  cl.finish(other);
  int* ints = heap_ints(0);
  cl.read(buffer, ints);
  CHECK(halves_are(ints, 1, 2));
}

SCENARIO(rect_copy_races_with_fill) {
  const size_t at[3] = {};
  const size_t size[3] = {64, 64, 1};
  cl_command_queue other = cl.new_queue();
  cl_mem to = cl.buffer(0);
  cl.start_fill(to, 2, {.offset = 10 * kRow + 60, .bytes = 8});
  clEnqueueCopyBufferRect(other, cl.buffer(1), to, at, at, size, kRow, 0, kRow, 0, NO_EVENTS);  // error: command-race
  cl.finish(other);
}

SCENARIO(rect_read_in_place, pocl_only) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 3);
  cl.start_read_rect(buffer, host, kRight, kSameRows);
  cl.finish();
  CHECK(all_equal(host + kMiddle + kSide / 2, 3, kSide / 2));
}

SCENARIO(rect_read_into_own_storage_at_another_pitch) {
  int* host = heap_ints(0);
  cl.start_read_rect(cl.buffer_over(host), host, kLeft, {.row = kRow / 2});  // error: transfer-overlaps-host-ptr
}
