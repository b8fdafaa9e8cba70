#include "../example.h"

int main() {
  Example cl;
  const size_t bytes = 16 * kBytes;
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, std::calloc(1, bytes), nullptr);
  for (int step = 0; step < 20; ++step) {
    Example::fill(cl.queue, buffer, step);
    int* results = cl.map(buffer, CL_TRUE, CL_MAP_READ, 0, bytes);
    show(results[0]);
    clEnqueueUnmapMemObject(cl.queue, buffer, results, NO_EVENTS);
  }
}
