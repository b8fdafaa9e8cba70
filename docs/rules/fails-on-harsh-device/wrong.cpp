#include "../example.h"

// Run with clsan bisect.
int main() {
  Example cl;
  cl_mem counts = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, 1024 * kBytes, nullptr, nullptr);  // <- reported here
  int* first = cl.map(counts, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE);
  return first[kCount - 1] == 0 ? 0 : 1;
}
