#include "../example.h"

int main() {
  Example cl;
  int* shared = cl.new_coarse_svm();
  clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_WRITE, shared, kBytes, NO_EVENTS);
  shared[5000] = 7;
  clEnqueueSVMUnmap(cl.queue, shared, NO_EVENTS);
  clFinish(cl.queue);
  clSVMFree(cl.context, shared);
}
