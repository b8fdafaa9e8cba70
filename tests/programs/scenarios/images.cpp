// Maps and transfers of images, and images made from buffers.
#include "support/scenario.h"

namespace {

constexpr Box kLine = {.width = 4096, .height = 1};
constexpr Box kTile = {.x = 16, .y = 8, .width = 32, .height = 4};
constexpr Box kCube = {.width = 64, .height = 64, .depth = 16};
constexpr cl_image_desc kFlat = {CL_MEM_OBJECT_IMAGE2D, kSide, kSide};
constexpr cl_image_desc kVolume = {CL_MEM_OBJECT_IMAGE3D, 64, 64, 16};

void paint(const MappedImage& mapped, const Box& box, int value) {
  for (size_t z = 0; z < box.depth; ++z) {
    for (size_t y = 0; y < box.height; ++y) set_all(mapped.row(y, z), value, box.width);
  }
}

void paint_through_map(const Device& cl, cl_mem image, const Box& box) {
  const MappedImage mapped = cl.map_image(image, CL_MAP_WRITE, box);
  paint(mapped, box, 2);
  cl.start_unmap(image, mapped.start);
  CHECK(cl.image_holds(image, 2, box));
}

}  // namespace

SCENARIO(tile_painted_through_a_map) {
  cl_mem image = cl.image(1);
  paint_through_map(cl, image, kTile);
  CHECK(cl.image_holds(image, 1, {.x = 48, .width = kSide - 48}));
  CHECK(cl.image_holds(image, 1, {.width = 16}));
}

SCENARIO(block_of_a_volume_painted_through_a_map) {
  cl_mem volume = cl.image(CL_MEM_COPY_HOST_PTR, kVolume, heap_ints(1));
  paint_through_map(cl, volume, {.x = 3, .y = 5, .z = 7, .width = 9, .height = 4, .depth = 3});
  CHECK(cl.image_holds(volume, 1, {.x = 12, .width = 52, .height = 64, .depth = 16}));
}

SCENARIO(layers_of_an_array_painted_through_a_map, pocl_only) {
  cl_mem layers = cl.image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE2D_ARRAY, 64, 64, 0, 16}, heap_ints(1));
  paint_through_map(cl, layers, {.z = 2, .width = 64, .height = 64, .depth = 3});
}

SCENARIO(lines_of_an_array_painted_through_a_map, pocl_only) {
  cl_mem lines = cl.image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE1D_ARRAY, 4096, 0, 0, 16}, heap_ints(1));
  const MappedImage mapped = cl.map_image(lines, CL_MAP_READ, {.y = 2, .width = 4096, .height = 3});
  for (size_t line = 0; line < 3; ++line) CHECK(all_equal(mapped.row(0, line), 1, 4096));
  cl.start_unmap(lines, mapped.start);
}

SCENARIO(interleaved_tiles_mapped_for_writing, pocl_only) {
  cl_mem image = cl.image(1);
  const Box left = {.width = 100};
  const Box right = {.x = 100, .width = 156};
  const MappedImage a = cl.map_image(image, CL_MAP_WRITE, left);
  const MappedImage b = cl.map_image(image, CL_MAP_WRITE, right);
  paint(a, left, 2);
  paint(b, right, 3);
  cl.start_unmap(image, b.start);
  cl.start_unmap(image, a.start);
  CHECK(cl.image_holds(image, 2, left) && cl.image_holds(image, 3, right));
}

SCENARIO(image_row_loaded_after_unmap) {
  cl_mem image = cl.image(1);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ, kTile);
  cl.start_unmap(image, mapped.start);
  use(mapped.row(3)[5]);  // error: use-after-unmap
}

SCENARIO(pending_image_map_loaded) {
  cl_mem image = cl.image(1);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ, {}, CL_FALSE);
  cl.dawdle();
  use(mapped.row(100)[5]);  // error: map-not-ready
  cl.finish();
}

SCENARIO(row_below_the_mapped_tile) {
  cl_mem image = cl.image(1);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ, {.height = 4});
  use(mapped.row(40)[7]);  // error: map-out-of-bounds, says "row 40"
  cl.start_unmap(image, mapped.start);
}

SCENARIO(store_between_the_rows_of_a_tile) {
  cl_mem image = cl.image(1);
  const MappedImage mapped = cl.map_image(image, CL_MAP_WRITE, kTile);
  require(mapped.pitch.row > kTile.width * sizeof(int), "padded rows");
  set_all(mapped.row(0), 2, 2 * kTile.width);
  cl.start_unmap(image, mapped.start);  // warning: map-out-of-bounds
}

SCENARIO(store_through_read_map_of_image) {
  cl_mem image = cl.image(1);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ);
  mapped.row(9)[9] = 2;  // error: map-read-only-write
  cl.start_unmap(image, mapped.start);
}

SCENARIO(mapped_tiles_share_a_corner) {
  cl_mem image = cl.image(1);
  cl.map_image(image, CL_MAP_WRITE, kTile);
  cl.map_image(image, CL_MAP_READ, {.x = 47, .y = 11, .width = 8, .height = 8});  // error: map-overlap
}

SCENARIO(kernel_samples_write_mapped_image) {
  cl_mem image = cl.image(1);
  cl.map_image(image, CL_MAP_WRITE);
  cl.launch(cl.kernel(Kernel::image_to_buffer, image, cl.buffer(0)));  // error or warning: command-on-mapped
}

SCENARIO(kernel_samples_read_mapped_image) {
  cl_mem image = cl.image(3);
  cl_mem output = cl.buffer(0);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ);
  cl.launch(cl.kernel(Kernel::image_to_buffer, image, output));
  CHECK(cl.holds(output, 3));
  cl.start_unmap(image, mapped.start);
}

SCENARIO(kernel_paints_read_mapped_image) {
  cl_mem image = cl.image(1);
  cl.map_image(image, CL_MAP_READ);
  cl.launch(cl.kernel(Kernel::paint_nine, image));  // error or warning: command-on-mapped
}

SCENARIO(pending_image_read_loaded, off_stack) {
  int* pixels = host_ints(cl, 0);
  cl.start_read_image(cl.image(1), pixels);
  use(pixels[kMiddle]);  // error: read-not-ready
  cl.finish();
  CHECK(all_equal(pixels, 1));
}

SCENARIO(pending_volume_source_changed) {
  int* voxels = heap_ints(1);
  cl.start_write_image(cl.image(0, kVolume), voxels, kCube);
  voxels[kMiddle] = 2;  // error: write-source-modified
  cl.finish();
}

SCENARIO(row_padding_of_pending_image_read_is_the_programs) {
  int* pixels = heap_ints(0);
  cl.start_read_image(cl.image(1), pixels, {.width = 200}, {.row = kRow});
  for (size_t y = 0; y < kSide; ++y) set_all(pixels + y * kSide + 200, 2, 56);
  cl.finish();
  for (size_t y = 0; y < kSide; ++y) CHECK(all_equal(pixels + y * kSide, 1, 200));
  for (size_t y = 0; y < kSide; ++y) CHECK(all_equal(pixels + y * kSide + 200, 2, 56));
}

SCENARIO(last_row_of_image_transfer_needs_no_padding) {
  cl_mem image = cl.image(0);
  const Box strip = {.width = 10, .height = 4};
  cl.start_write_image(image, heap_ints(1, 3 * kRow + 40), strip, {.row = kRow});
  CHECK(cl.image_holds(image, 1, strip));
}

SCENARIO(image_pitch_carries_transfer_past_its_block) {
  int* pixels = heap_ints(1, 3 * kRow);
  cl.start_write_image(cl.image(0), pixels, {.width = 10, .height = 4}, {.row = kRow});  // error: host-buffer-overflow
}

SCENARIO(image_created_from_too_small_a_block, may_crash) {
  cl.image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE2D, 16, 16}, heap_ints(1, 1000));  // error: host-buffer-overflow
}

SCENARIO(slice_pitch_of_one_row) {
  cl_mem volume = cl.image(0, kVolume);
  const size_t origin[3] = {};
  const size_t region[3] = {64, 64, 16};
  int* from = heap_ints(1);
  clEnqueueWriteImage(cl.queue, volume, CL_TRUE, origin, region, 256, 256, from, NO_EVENTS);  // error: pitch-too-small
}

SCENARIO(blank_image_read) {
  cl.start_read_image(cl.image(0, kFlat), heap_ints(0));  // warning: uninitialized-read
}

SCENARIO(blank_image_sampled) {
  cl.launch(cl.kernel(Kernel::image_to_buffer, cl.image(0, kFlat), cl.buffer(0)));  // warning: uninitialized-read
}

SCENARIO(blank_image_painted_then_sampled) {
  cl_mem image = cl.image(0, kFlat);
  cl_mem output = cl.buffer(0);
  cl.launch(cl.kernel(Kernel::paint_nine, image));
  cl.launch(cl.kernel(Kernel::image_to_buffer, image, output));
  CHECK(cl.holds(output, 9));
}

SCENARIO(buffer_copied_through_two_images) {
  const size_t origin[3] = {};
  const size_t region[3] = {kSide, kSide, 1};
  cl_mem first = cl.image(0, kFlat);
  cl_mem second = cl.image(0, kFlat);
  cl_mem output = cl.blank_buffer();
  CHECK_CL(clEnqueueCopyBufferToImage(cl.queue, cl.buffer(6), first, 0, origin, region, NO_EVENTS));
  CHECK_CL(clEnqueueCopyImage(cl.queue, first, second, origin, origin, region, NO_EVENTS));
  CHECK_CL(clEnqueueCopyImageToBuffer(cl.queue, second, output, origin, region, 0, NO_EVENTS));
  CHECK(cl.holds(output, 6));
}

SCENARIO(image_copy_races_with_fill) {
  const size_t origin[3] = {};
  const size_t region[3] = {kSide, kSide, 1};
  cl_command_queue other = cl.new_queue();
  cl_mem image = cl.image(1);
  cl.start_fill_image(image, 2, kTile);
  clEnqueueCopyImageToBuffer(other, image, cl.buffer(0), origin, region, 0, NO_EVENTS);  // error: command-race
  cl.finish(other);
}

SCENARIO(interleaved_tiles_filled_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  cl_mem image = cl.image(1);
  cl.start_fill_image(image, 2, {.width = 100});
  cl.start_fill_image(image, 3, {.x = 100, .width = 156}, {.on = other});
  cl.finish(other);
  CHECK(cl.image_holds(image, 2, {.width = 100}) && cl.image_holds(image, 3, {.x = 100, .width = 156}));
}

SCENARIO(image_sees_what_was_written_to_its_buffer, pocl_only) {
  cl_mem buffer = cl.blank_buffer();
  cl_mem line = cl.image_over(buffer, kLine.width);
  int* mapped = cl.map(buffer, CL_MAP_WRITE);
  set_all(mapped, 5);
  cl.start_unmap(buffer, mapped);
  CHECK(cl.image_holds(line, 5, kLine));
}

SCENARIO(image_races_with_its_buffer, pocl_only) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  cl_mem line = cl.image_over(buffer, kLine.width);
  cl.start_fill(buffer, 2);
  cl.start_read_image(line, heap_ints(0), kLine, {}, {.on = other});  // error: command-race
  cl.finish(other);
}

SCENARIO(image_read_while_its_buffer_is_mapped, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  cl_mem line = cl.image_over(buffer, kLine.width);
  cl.map(buffer, CL_MAP_WRITE);
  cl.start_read_image(line, heap_ints(0), kLine);  // error: command-on-mapped
}

SCENARIO(image_and_its_buffer_both_mapped, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  cl_mem line = cl.image_over(buffer, kLine.width);
  cl.map(buffer, CL_MAP_WRITE, {.offset = 400, .bytes = 4});
  cl.map_image(line, CL_MAP_READ, {.x = 100, .width = 1, .height = 1});  // error: map-overlap
}

SCENARIO(image_over_host_memory_read_in_place, pocl_only) {
  int* pixels = heap_ints(0);
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, kFlat, pixels);
  cl.start_fill_image(image, 4);
  cl.start_read_image(image, pixels, {}, {.row = kRow});
  cl.finish();
  CHECK(all_equal(pixels, 4));
}

SCENARIO(image_over_host_memory_mapped_in_place) {
  int* pixels = heap_ints(0);
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, kFlat, pixels);
  cl.start_fill_image(image, 4);
  const MappedImage mapped = cl.map_image(image, CL_MAP_READ);
  CHECK(mapped.row(1) == pixels + kSide && all_equal(pixels, 4));
  cl.start_unmap(image, pixels);
}

SCENARIO(image_over_host_memory_read_at_another_pitch) {
  int* pixels = heap_ints(0);
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, kFlat, pixels);
  cl.start_read_image(image, pixels, {.width = kSide / 2});  // error: transfer-overlaps-host-ptr
}

SCENARIO(image_over_host_memory_read_in_place_while_mapped) {
  int* pixels = heap_ints(0);
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, kFlat, pixels);
  cl.map_image(image, CL_MAP_READ);
  cl.start_read_image(image, pixels, {}, {.row = kRow});  // error: in-place-transfer-conflict
}

SCENARIO(image_over_host_memory_loaded_without_a_map) {
  int* pixels = heap_ints(0);
  cl.start_fill_image(cl.image(CL_MEM_USE_HOST_PTR, kFlat, pixels), 4);
  cl.finish();
  use(pixels[kMiddle]);  // error: host-ptr-stale-read
}

// rusticl 22.3 finds the layer by the row pitch that the program's variable holds.
SCENARIO(later_layer_of_a_1d_array_is_mapped) {
  int* pixels = heap_ints(1);
  pixels[kSide + 3] = 2;
  cl_mem image = cl.image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE1D_ARRAY, kSide, 0, 0, 4}, pixels);
  const size_t origin[] = {3, 1, 0};
  const size_t region[] = {8, 1, 1};
  Pitches pitch{kRow, kRow};
  void* mapped = clEnqueueMapImage(cl.queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch.row, &pitch.slice,
                                   NO_EVENTS, nullptr);
  CHECK(mapped && *static_cast<int*>(mapped) == 2);
  cl.start_unmap(image, mapped);
}
