#include "support/workout.h"

#include "support/host_memory.h"

void work_correctly(const Device& cl, cl_command_queue queue) {
  const How in_order = {.on = queue};
  int* source = heap_ints(1);
  int* results = heap_ints(0);
  int* storage = heap_ints(0);
  int scalar = 0;
  cl_mem plain = cl.blank_buffer();
  cl_mem wrapper = cl.buffer_over(storage);

  cl.start_write(plain, source, in_order);
  cl.start_read(plain, results, in_order);
  cl.start_read(plain, &scalar, {.on = queue, .bytes = sizeof scalar});
  int* mapped = cl.start_map(plain, kReadWrite, in_order);
  cl.finish(queue);
  CHECK(all_equal(results, 1) && all_equal(mapped, 1) && scalar == 1);
  set_all(mapped, 2);
  set_all(source, 0);
  cl.start_unmap(plain, mapped, in_order);

  cl.start_copy(plain, wrapper, in_order);
  CHECK(cl.map(wrapper, CL_MAP_READ, in_order) == storage && all_equal(storage, 2));
  cl.start_unmap(wrapper, storage, in_order);
  cl.finish(queue);

  CHECK_CL(clReleaseMemObject(plain));
  CHECK_CL(clReleaseMemObject(wrapper));
  std::free(source);
  std::free(results);
  std::free(storage);
}

int* stale_map(const Device& cl) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, kReadWrite);
  cl.start_unmap(buffer, mapped);
  cl.finish();
  return mapped;
}
