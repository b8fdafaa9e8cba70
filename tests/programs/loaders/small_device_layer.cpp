// Stands for a device that has DEVICE_MEMORY bytes for buffers, and never gets any back.
#include <CL/cl_layer.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace {

const cl_icd_dispatch* driver;
std::atomic<size_t> room;

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host_ptr, cl_int* status) {
  if (size > room) {
    if (status) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  room -= size;
  return driver->clCreateBuffer(context, flags, size, host_ptr, status);
}

}  // namespace

cl_int clInitLayer(cl_uint, const cl_icd_dispatch* target, cl_uint* own_entries, const cl_icd_dispatch** own) {
  static cl_icd_dispatch table;
  driver = target;
  room = std::strtoull(std::getenv("DEVICE_MEMORY"), nullptr, 10);
  table.clCreateBuffer = create_buffer;
  *own_entries = offsetof(cl_icd_dispatch, clCreateBuffer) / sizeof(void*) + 1;
  *own = &table;
  return CL_SUCCESS;
}
