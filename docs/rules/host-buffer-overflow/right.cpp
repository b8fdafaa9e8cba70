#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  void* table = std::calloc(1000, sizeof(int));
  clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, 1000 * sizeof(int), table, NO_EVENTS);
  std::free(table);
}
