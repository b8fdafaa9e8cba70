// Wrong programs whose findings test_details.py reads closely.
#include <csignal>

#include "support/host_memory.h"
#include "support/scenario.h"

SCENARIO(stale_map_of_a_pinned_buffer) {
  cl_mem buffer = cl.blank_buffer(kHalf, CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY);  // the creation
  int* mapped = cl.map(buffer, kReadWrite, {.bytes = kPage});
  cl.start_unmap(buffer, mapped);
  use(mapped[0]);  // error: use-after-unmap
}

SCENARIO(blocking_read_wrecks_the_heap, dies_of_SIGKILL) {
  cl_mem buffer = cl.buffer(1);
  int* results = heap_ints(0, 1000);  // the allocation
  const Gate never(cl);
  // The call never returns, as when the overflow ends the process.
  const Thread killer([] {
    sleep(2);
    kill(getpid(), SIGKILL);
  });
  cl.read(buffer, results, {.after = never});  // error: host-buffer-overflow, says "asks for 256 KiB"
}

SCENARIO(one_of_two_svm_maps_is_left_open) {
  int* svm = cl.svm();
  cl.svm_map(svm, CL_MAP_READ);  // the map that is left open
  cl.svm_map(svm, CL_MAP_WRITE);
  cl.start_svm_unmap(svm);
  cl.start_svm_fill(svm, 1);  // error: command-on-mapped
}

SCENARIO(image_source_ends_with_its_last_pixel) {
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 32, 4, 1, 1, kRow};
  cl.image(CL_MEM_COPY_HOST_PTR, shape, heap_ints(1, 3 * kRow + 128));  // error: host-buffer-overflow
}

SCENARIO(image_source_ends_with_its_last_rows_padding) {
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 32, 4, 1, 1, kRow};
  cl.image(CL_MEM_COPY_HOST_PTR, shape, heap_ints(1, 4 * kRow));
}
