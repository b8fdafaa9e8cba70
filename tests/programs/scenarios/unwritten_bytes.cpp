// Which bytes count as written, without the option `kernels` and with it.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr int kInts = kPage / sizeof(int);

// A page of which all is written but the byte at 1001.
cl_mem with_a_hole(const Device& cl) {
  cl_mem buffer = cl.blank_buffer(kPage);
  cl.write(buffer, heap_ints(1), {.bytes = 1001});
  cl.write(buffer, heap_ints(1), {.offset = 1002, .bytes = kPage - 1002});
  return buffer;
}

// Rows of kRow bytes. Bytes 8 to 24 of rows 2 and 3 are copied from bytes 992 to 1008 of `from`'s first two rows.
cl_mem with_a_copied_box(const Device& cl, cl_mem from) {
  cl_mem to = cl.blank_buffer(kPage);
  const size_t source[] = {992, 0, 0}, target[] = {8, 2, 0}, region[] = {16, 2, 1};
  CHECK_CL(clEnqueueCopyBufferRect(cl.queue, from, to, source, target, region, kRow, 0, kRow, 0, NO_EVENTS));
  return to;
}

cl_mem with_a_mapped_part(const Device& cl, cl_map_flags flags) {
  cl_mem buffer = cl.blank_buffer(kPage);
  int* mapped = cl.map(buffer, flags, {.offset = 128, .bytes = 64});
  set_all(mapped, 1, 16);
  cl.start_unmap(buffer, mapped);
  return buffer;
}

void download(const Device& cl, cl_mem buffer, size_t offset, size_t bytes) {
  cl.read(buffer, heap_ints(0), {.offset = offset, .bytes = bytes});
}

}  // namespace

SCENARIO(downloads_beside_a_hole) {
  cl_mem buffer = with_a_hole(cl);
  download(cl, buffer, 0, 1001);
  download(cl, buffer, 1002, kPage - 1002);
}

SCENARIO(download_across_a_hole) {
  download(cl, with_a_hole(cl), 0, kPage);  // note: partly-unwritten-download, says "bytes 1001 to 1002"
}

SCENARIO(download_of_a_hole) {
  download(cl, with_a_hole(cl), 1001, 1);  // warning: uninitialized-read
}

SCENARIO(read_map_across_a_hole) {
  cl_mem buffer = with_a_hole(cl);
  cl.start_unmap(buffer, cl.map(buffer, CL_MAP_READ, {.bytes = kPage}));  // note: partly-unwritten-download
}

SCENARIO(hole_travels_through_a_copy) {
  cl_mem copy = cl.buffer(1, kPage);
  cl.start_copy(with_a_hole(cl), copy, {.bytes = kPage});
  download(cl, copy, 0, 1001);
  download(cl, copy, 0, kPage);  // note: partly-unwritten-download, says "bytes 1001 to 1002"
}

SCENARIO(hole_travels_through_a_rect_copy) {
  cl_mem copy = with_a_copied_box(cl, with_a_hole(cl));
  download(cl, copy, 3 * kRow + 8, 16);
  download(cl, copy, 2 * kRow + 8, 16);  // note: partly-unwritten-download, says "bytes 2065 to 2066"
}

SCENARIO(hole_is_counted_from_its_sub_buffer) {
  cl_mem parent = cl.blank_buffer(2 * kPage);
  cl.start_fill(parent, 1, {.bytes = kPage + 8});
  download(cl, cl.sub_buffer(parent, kPage, 64), 0, 64);  // note: partly-unwritten-download, says "bytes 8 to 64"
}

SCENARIO(guessed_kernel_writes_all_of_its_output) {
  cl_mem buffer = cl.blank_buffer(kPage);
  Probe(cl).launch(Probe::store_int, buffer, {.count = 10});
  download(cl, buffer, 0, kPage);
}

SCENARIO(checked_kernel_writes_what_it_stores, kernels) {
  cl_mem buffer = cl.blank_buffer(kPage);
  Probe(cl).launch(Probe::store_int, buffer, {.count = 10});
  CHECK(cl.holds(buffer, 9, 0, 40));
  download(cl, buffer, 0, kPage);  // note: partly-unwritten-download, says "bytes 40 to 4096"
}

SCENARIO(kernel_stores_nothing_to_its_output, kernels) {
  cl_mem buffer = cl.blank_buffer(kPage);
  Probe(cl).launch(Probe::store_int, buffer, {.count = 0});
  download(cl, buffer, 0, kPage);  // warning: uninitialized-read
}

SCENARIO(kernel_loads_beside_a_hole, kernels) {
  const Probe probe(cl);
  cl_mem buffer = with_a_hole(cl);
  probe.launch(Probe::load_char, buffer, {.count = 1001, .stride = 1});
  probe.launch(Probe::load_char, buffer, {.at = 1002, .count = kPage - 1002, .stride = 1});
  probe.launch(Probe::load_int, buffer, {.at = 996, .count = 2, .stride = 8});
  // The other components may be padding.
  probe.launch(Probe::load_int4, buffer, {.at = 992});
}

SCENARIO(kernel_loads_a_hole, kernels) {
  const Probe probe(cl);
  cl_mem holed = with_a_hole(cl);
  probe.launch(Probe::load_char, holed, {0, kPage, 1});  // warning: uninitialized-read, says "1 byte at offset 1001"
  probe.launch(Probe::load_int, holed, {0, kInts});      // warning: uninitialized-read, says "4 bytes at offset 1000"
}

SCENARIO(kernel_updates_what_was_filled, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.blank_buffer(kPage);
  cl.start_fill(buffer, 0, {.offset = 16, .bytes = 16});
  probe.launch(Probe::load_int4, buffer, {.at = 16});
  probe.launch(Probe::add_to_int, buffer, {.at = 16});
  probe.launch(Probe::atomic_add_to_int, buffer, {.at = 28});
}

SCENARIO(kernel_updates_beside_what_was_filled, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.blank_buffer(kPage);
  cl.start_fill(buffer, 0, {.offset = 16, .bytes = 16});
  probe.launch(Probe::load_int4, buffer, {.at = 32});          // warning: uninitialized-read, says "16 bytes"
  probe.launch(Probe::add_to_int, buffer, {.at = 12});         // warning: uninitialized-read, says "offset 12"
  probe.launch(Probe::atomic_add_to_int, buffer, {.at = 32});  // warning: uninitialized-read, says "offset 32"
}

SCENARIO(kernel_loads_a_copied_box, kernels) {
  cl_mem copy = with_a_copied_box(cl, cl.buffer(1, kPage));
  Probe(cl).launch(Probe::load_int, copy, {.at = 2 * kRow + 16, .count = 2, .stride = kRow});
}

SCENARIO(kernel_loads_the_hole_and_the_edge_of_a_copied_box, kernels) {
  const Probe probe(cl);
  cl_mem copy = with_a_copied_box(cl, with_a_hole(cl));
  probe.launch(Probe::load_int, copy, {2 * kRow + 16, 2, kRow});  // warning: uninitialized-read, says "offset 2064"
  probe.launch(Probe::load_char, copy, {3 * kRow + 8, 17, 1});    // warning: uninitialized-read, says "offset 3096"
}

SCENARIO(kernel_loads_what_was_mapped, kernels) {
  const Probe probe(cl);
  probe.launch(Probe::load_int, with_a_mapped_part(cl, CL_MAP_WRITE), {.at = 128, .count = 16});
  probe.launch(Probe::load_int, with_a_mapped_part(cl, CL_MAP_WRITE_INVALIDATE_REGION), {.at = 128, .count = 16});
}

SCENARIO(kernel_loads_more_than_was_mapped, kernels) {
  cl_mem buffer = with_a_mapped_part(cl, CL_MAP_WRITE);
  Probe(cl).launch(Probe::load_int, buffer, {128, 17});  // warning: uninitialized-read, says "offset 192"
}

SCENARIO(kernel_loads_the_bytes_that_a_kernel_stored, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.blank_buffer(kPage);
  // Neighbouring bytes belong to different work-items.
  probe.launch(Probe::store_char, buffer, {.count = 1000, .stride = 1});
  probe.launch(Probe::store_char, buffer, {.at = 1001, .count = 500, .stride = 3});
  probe.launch(Probe::load_int, buffer, {.count = 250});
  probe.launch(Probe::load_char, buffer, {.at = 1001, .count = 500, .stride = 3});
}

SCENARIO(kernel_loads_between_the_bytes_that_a_kernel_stored, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.blank_buffer(kPage);
  probe.launch(Probe::store_char, buffer, {.count = 999, .stride = 1});
  probe.launch(Probe::store_char, buffer, {.at = 1001, .count = 500, .stride = 3});
  probe.launch(Probe::load_int, buffer, {.count = 250});  // warning: uninitialized-read, says "offset 996"
  probe.launch(Probe::load_char, buffer, {.at = 1303});   // warning: uninitialized-read, says "offset 1303"
}

SCENARIO(host_fills_the_hole_between_two_launches, kernels) {
  const Probe probe(cl);
  cl_mem buffer = with_a_hole(cl);
  probe.launch(Probe::load_int, buffer, {.count = 250});
  cl.start_fill(buffer, 1, {.offset = 1000, .bytes = 4});
  probe.launch(Probe::load_int, buffer, {.count = kInts});
}

SCENARIO(copy_brings_a_hole_between_two_launches, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.buffer(1, kPage);
  probe.launch(Probe::load_int, buffer, {.count = kInts});
  cl.start_copy(with_a_hole(cl), buffer, {.bytes = kPage});
  probe.launch(Probe::load_int, buffer, {.count = kInts});  // warning: uninitialized-read, says "offset 1000"
}

SCENARIO(kernel_writes_a_parent_through_its_sub_buffer, kernels) {
  const Probe probe(cl);
  cl_mem parent = cl.blank_buffer(2 * kPage);
  probe.launch(Probe::store_int, cl.sub_buffer(parent, kPage, 64), {.count = 16});
  probe.launch(Probe::load_int, parent, {.at = kPage, .count = 16});
  probe.launch(Probe::load_char, parent, {.at = 0});  // warning: uninitialized-read
}

SCENARIO(kernel_moves_unwritten_structs, kernels) {
  Probe(cl).launch(Probe::move_struct, cl.blank_buffer(kPage), {.count = 8, .stride = 8});
}
