#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* header = cl.map(buffer, CL_TRUE, CL_MAP_WRITE, 0, 4096);
  int* body = cl.map(buffer, CL_TRUE, CL_MAP_WRITE, 4096, 8192);
  clEnqueueUnmapMemObject(cl.queue, buffer, body, NO_EVENTS);
  clEnqueueUnmapMemObject(cl.queue, buffer, header, NO_EVENTS);
}
