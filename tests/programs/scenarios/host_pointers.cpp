// Buffers that live in the program's own memory: CL_MEM_USE_HOST_PTR.
#include "support/scenario.h"

SCENARIO(host_memory_updated_through_maps, anywhere) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = cl.buffer_over(host);
  cl_mem output = cl.buffer(0);
  for (int round = 2; round < 5; ++round) {
    cl.start_fill(buffer, round);
    CHECK(cl.map(buffer, kReadWrite) == host && all_equal(host, round));
    set_all(host, -round);
    cl.start_unmap(buffer, host);
    cl.start_copy(buffer, output);
    CHECK(cl.holds(output, -round));
  }
  CHECK_CL(clReleaseMemObject(buffer));
}

SCENARIO(host_memory_updated_in_place, anywhere) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = cl.buffer_over(host);
  cl_kernel increment = cl.kernel(Kernel::increment, buffer);
  for (int round = 2; round < 5; ++round) {
    set_all(host, round);
    cl.start_write(buffer, host);
    cl.launch(increment);
    cl.read(buffer, host);
    CHECK(all_equal(host, round + 1));
  }
}

SCENARIO(sub_buffer_maps_and_reads_at_its_own_offset) {
  int* host = heap_ints(1);
  cl_mem tail = cl.sub_buffer(cl.buffer_over(host), kHalf, kHalf);
  cl.start_fill(tail, 2, {.bytes = kHalf});
  cl.read(tail, host + kMiddle + 1, {.offset = 4, .bytes = kHalf - 4});
  CHECK(all_equal(host + kMiddle + 1, 2, kMiddle - 1));
  CHECK(cl.map(tail, CL_MAP_READ, {.offset = 8, .bytes = 8}) == host + kMiddle + 2);
  cl.start_unmap(tail, host + kMiddle + 2);
}

SCENARIO(host_loads_what_commands_only_read, anywhere) {
  int* host = host_ints(cl, 3);
  cl_mem output = cl.buffer(0);
  cl.launch(cl.kernel(Kernel::twice_not_const, cl.buffer_over(host), output));
  CHECK(all_equal(host, 3));
  CHECK(cl.holds(output, 6) && all_equal(host, 3));
}

SCENARIO(host_loads_the_half_that_no_command_wrote) {
  int* host = heap_ints(1);
  cl.start_fill(cl.buffer_over(host), 2, {.bytes = kHalf + 100});
  cl.finish();
  CHECK(all_equal(host + kMiddle + 25, 1, kMiddle - 25));
}

SCENARIO(host_memory_stays_current_after_unmap) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  cl.start_unmap(buffer, cl.map(buffer, CL_MAP_READ));
  cl.finish();
  CHECK(all_equal(host, 2));
}

SCENARIO(host_store_is_overwritten_before_any_command_reads_it) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  CHECK(cl.holds(buffer, 1));
  set_all(host, 2);
  cl.start_fill(buffer, 3);
  CHECK(cl.holds(buffer, 3));
  set_all(host, 4);
  cl.launch(cl.kernel(Kernel::set_to_nine, buffer));
  CHECK(cl.holds(buffer, 9));
}

SCENARIO(memory_is_reused_after_its_buffer_is_gone, anywhere) {
  int* host = host_ints(cl, 0);
  for (int round = 1; round < 4; ++round) {
    set_all(host, round);
    cl_mem buffer = cl.buffer_over(host);
    CHECK(cl.holds(buffer, round));
    cl.start_fill(buffer, 0);
    cl.finish();
    CHECK_CL(clReleaseMemObject(buffer));
  }
}

SCENARIO(storage_freed_just_before_the_release) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  CHECK(cl.holds(buffer, 2));
  std::free(host);
  int* recycled = heap_ints(3);
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK(all_equal(recycled, 3));
}

SCENARIO(many_live_buffers_over_heap_blocks) {
  int* hosts[12];
  cl_mem buffers[12];
  for (int i = 0; i < 12; ++i) buffers[i] = cl.buffer_over(hosts[i] = heap_ints(0));
  for (int i = 0; i < 12; ++i) cl.start_fill(buffers[i], i);
  for (int i = 0; i < 12; ++i) CHECK(cl.map(buffers[i], CL_MAP_READ) == hosts[i] && all_equal(hosts[i], i));
}

SCENARIO(adjacent_buffers_in_one_array) {
  int* host = heap_ints(0);
  const size_t split = kHalf + 128;
  cl_mem head = cl.buffer_over(host, split);
  cl_mem tail = cl.buffer_over(host + split / sizeof(int), kBytes - split);
  int* mapped = cl.map(tail, CL_MAP_WRITE, {.bytes = kBytes - split});
  cl.start_fill(head, 1, {.bytes = split});
  set_all(mapped, 2, (kBytes - split) / sizeof(int));
  cl.start_unmap(tail, mapped);
  CHECK(cl.holds(head, 1, 0, split) && cl.holds(tail, 2, 0, kBytes - split));
}

SCENARIO(overlapping_buffers_that_are_only_read) {
  int* host = heap_ints(1);
  cl_mem whole = cl.buffer_over(host);
  CHECK(cl.holds(whole, 1));
  CHECK(cl.holds(cl.buffer_over(host, kHalf), 1, 0, kHalf));  // maybe note: host-ptr-overlap
}

SCENARIO(read_lands_in_another_buffers_write_map) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  cl.map(buffer, CL_MAP_WRITE);
  cl.start_read(cl.buffer(5), host);
  cl.start_unmap(buffer, host);
  CHECK(cl.holds(buffer, 5));
}

SCENARIO(current_storage_is_uploaded_to_another_buffer) {
  int* host = heap_ints(5);
  cl_mem buffer = cl.buffer_over(host);
  cl_mem other = cl.buffer(0);
  cl.start_copy(buffer, cl.buffer(0));
  cl.start_write(other, host);
  CHECK(cl.holds(other, 5));
}

SCENARIO(siblings_written_in_place_on_two_queues) {
  cl_command_queue other = cl.new_queue();
  int* host = heap_ints(0);
  cl_mem parent = cl.buffer_over(host);
  cl_mem head = cl.sub_buffer(parent, 0, kHalf);
  cl_mem tail = cl.sub_buffer(parent, kHalf, kHalf);
  set_all(host, 1);
  cl.start_write(head, host, {.bytes = kHalf});
  cl.start_write(tail, host + kMiddle, {.on = other, .bytes = kHalf});
  cl.finish(other);
  CHECK(cl.holds(parent, 1));
}

SCENARIO(in_place_write_while_mapped) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.map(buffer, CL_MAP_WRITE);
  cl.write(buffer, host);  // error: in-place-transfer-conflict, says "mapped"
}

SCENARIO(in_place_read_while_sub_buffer_is_mapped) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.map(cl.sub_buffer(buffer, kHalf, kPage), CL_MAP_READ, {.bytes = kPage});
  cl.read(buffer, host);  // error: in-place-transfer-conflict, says "mapped"
}

SCENARIO(in_place_read_overtakes_a_reader) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_copy(buffer, cl.buffer(0));
  cl.read(buffer, host, {.on = cl.new_queue()});  // error: in-place-transfer-conflict
}

SCENARIO(in_place_write_overtakes_a_fill) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  cl.write(buffer, host, {.on = cl.new_queue()});  // error: in-place-transfer-conflict
}

SCENARIO(copy_overtakes_in_place_write) {
  cl_command_queue other = cl.new_queue();
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_write(buffer, host + 4, {.offset = 16, .bytes = 64});
  cl.start_copy(buffer, cl.buffer(0), {.on = other});  // error: in-place-transfer-conflict
  cl.finish(other);
}

SCENARIO(pending_in_place_read_loaded, stepping) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_read(buffer, host);
  use(host[kMiddle]);  // error: read-not-ready or host-ptr-race
  cl.finish();
}

SCENARIO(write_from_own_storage_shifted) {
  int* host = heap_ints(1);
  cl.write(cl.buffer_over(host), host + 1, {.bytes = kHalf});  // error: transfer-overlaps-host-ptr
}

SCENARIO(sub_buffer_read_to_the_parents_start) {
  int* host = heap_ints(1);
  cl_mem tail = cl.sub_buffer(cl.buffer_over(host), kPage, kHalf);
  cl.read(tail, host, {.bytes = kHalf});  // error: transfer-overlaps-host-ptr
}

SCENARIO(read_lands_in_unmapped_storage_that_is_used_later) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.read(cl.buffer(2), host);  // error or warning: transfer-overlaps-host-ptr
  cl.start_copy(buffer, cl.buffer(0));
}

SCENARIO(read_lands_in_storage_that_is_never_used_again) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl_mem output = cl.buffer(0);
  cl.launch(cl.kernel(Kernel::twice, buffer, output));
  cl.read(output, host);
  CHECK(all_equal(host, 2));
  CHECK_CL(clReleaseMemObject(buffer));
}

SCENARIO(filled_storage_loaded_after_finish, unpinned, stepping) {
  int* host = host_ints(cl, 1);
  cl.start_fill(cl.buffer_over(host), 2);
  cl.finish();
  use(host[kMiddle]);  // error: host-ptr-stale-read
}

SCENARIO(filled_storage_loaded_after_each_of_two_calls, unpinned, stepping) {
  int* host = host_ints(cl, 1);
  cl.start_fill(cl.buffer_over(host), 2);
  cl.finish();
  use(host[kMiddle]);  // error: host-ptr-stale-read
  cl.finish();
  use(host[kMiddle + 1]);  // error: host-ptr-stale-read
}

SCENARIO(kernel_results_loaded_after_finish, stepping) {
  int* host = heap_ints(1);
  cl.launch(cl.kernel(Kernel::increment, cl.buffer_over(host)));
  cl.finish();
  use(host[kMiddle]);  // error or warning: host-ptr-stale-read
}

SCENARIO(storage_loaded_outside_the_refreshed_part, guard_host_ptr) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  cl.read(buffer, host, {.bytes = kHalf});
  CHECK(all_equal(host, 2, kMiddle));
  use(host[kMiddle + 5000]);  // error: host-ptr-stale-read
}

SCENARIO(storage_loaded_after_a_read_to_other_memory, stepping) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.write(buffer, heap_ints(2));
  cl.read(buffer, heap_ints(0));
  use(host[kMiddle]);  // error: host-ptr-stale-read
}

SCENARIO(storage_changed_between_copies, unshared) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = cl.buffer_over(host);
  CHECK(cl.holds(buffer, 1));
  host[kMiddle] = 2;
  cl.start_copy(buffer, cl.buffer(0));  // warning: host-ptr-unmapped-write
}

SCENARIO(small_storage_on_the_stack_changed) {
  int weights[16] = {};
  cl_mem buffer = cl.buffer_over(weights, sizeof weights);
  CHECK(cl.holds(buffer, 0, 0, sizeof weights));
  weights[3] = 2;
  cl.start_copy(buffer, cl.buffer(0), {.bytes = sizeof weights});  // warning: host-ptr-unmapped-write
  cl.finish();
}

SCENARIO(storage_filled_only_after_the_creation) {
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  set_all(host, 1);
  cl.launch(cl.kernel(Kernel::twice, buffer, cl.buffer(0)));  // warning: host-ptr-unmapped-write
}

SCENARIO(storage_changed_under_a_pending_copy) {
  int* host = heap_ints(1);
  cl.start_copy(cl.buffer_over(host), cl.buffer(0));  // error: host-ptr-race
  cl.dawdle();
  host[kMiddle] = 2;
  cl.finish();
}

SCENARIO(storage_loaded_under_a_pending_kernel, stepping) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.launch(cl.kernel(Kernel::increment, buffer));
  use(host[kMiddle]);  // error or warning: host-ptr-race
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(pending_map_of_host_memory_loaded, stepping) {
  int* host = heap_ints(1);
  int* mapped = cl.start_map(cl.buffer_over(host), CL_MAP_READ);
  use(mapped[kMiddle]);  // error: map-not-ready
  cl.finish();
}

SCENARIO(store_through_read_map_of_host_memory) {
  int* host = heap_ints(1);
  int* mapped = cl.map(cl.buffer_over(host), CL_MAP_READ);
  mapped[kMiddle] = 2;  // error: map-read-only-write
}

SCENARIO(overlapping_buffers_one_filled) {
  int* host = heap_ints(1);
  cl_mem head = cl.buffer_over(host, kHalf + kPage);
  cl_mem tail = cl.buffer_over(host + kMiddle, kHalf);
  CHECK(cl.holds(head, 1, 0, kHalf + kPage));
  cl.start_fill(tail, 2, {.bytes = kHalf});  // error: host-ptr-overlap
}

SCENARIO(one_array_as_input_and_output_buffer) {
  int* host = heap_ints(1);
  cl_kernel twice = cl.kernel(Kernel::twice, cl.buffer_over(host), cl.buffer_over(host));
  cl.launch(twice);  // error or warning: host-ptr-overlap
}

SCENARIO(buffer_larger_than_its_storage) {
  cl.buffer_over(heap_ints(1, 40'000), 40'960);  // error: host-buffer-overflow
}

SCENARIO(storage_freed_under_a_pending_fill, may_crash) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  CHECK_CL(clReleaseMemObject(buffer));
  cl.dawdle();
  std::free(host);  // error: host-memory-freed
}

SCENARIO(storage_freed_under_a_copy_that_an_unmap_follows, may_crash) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_copy(buffer, cl.buffer(0));
  cl.start_unmap(buffer, mapped);
  CHECK_CL(clReleaseMemObject(buffer));
  cl.dawdle();
  std::free(host);  // error: host-memory-freed
}

SCENARIO(buffer_copied_after_its_storage_was_freed, may_crash) {
  int* host = heap_ints(1, 2048);
  cl_mem buffer = cl.buffer_over(host, 2048);
  cl_mem output = cl.buffer(0);
  std::free(host);
  cl.start_copy(buffer, output, {.bytes = 2048});  // error: host-memory-freed
}

SCENARIO(copied_source_is_reused_for_other_uploads) {
  int* scratch = heap_ints(1);
  cl_mem constant = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, kBytes, scratch, nullptr);
  cl_mem output = cl.buffer(0);
  cl_kernel twice = cl.kernel(Kernel::twice, constant, output);
  for (int round = 0; round < 10; ++round) {
    set_all(scratch, round);
    cl.write(output, scratch);
    cl.launch(twice);
    CHECK(cl.holds(output, 2));
  }
}

SCENARIO(second_read_map_ends_while_the_first_is_held_back) {
  cl_mem buffer = cl.buffer_over(heap_ints(1));
  cl_command_queue other = cl.new_queue();
  const Gate gate(cl);
  int* first = cl.start_map(buffer, CL_MAP_READ, {.after = gate});
  CHECK_CL(clFlush(cl.queue));
  cl.start_unmap(buffer, cl.map(buffer, CL_MAP_READ, {.on = other}), {.on = other});
  cl.finish(other);
  gate.open();
  cl.finish();
  CHECK(all_equal(first, 1));
  cl.start_unmap(buffer, first);
}

SCENARIO(host_pointer_image_is_read_before_its_unmap_is_over) {
  cl_mem image = cl.image(CL_MEM_USE_HOST_PTR, {CL_MEM_OBJECT_IMAGE1D, kSide}, heap_ints(1));
  const Box row{.height = 1};
  int* results = heap_ints(0);
  int* mapped = cl.map_image(image, kReadWrite, row).row(0);
  set_all(mapped, 2, kSide);
  cl.start_unmap(image, mapped);
  cl.start_read_image(image, results, row);
  cl.finish();
  CHECK(all_equal(results, 2, kSide));
}
