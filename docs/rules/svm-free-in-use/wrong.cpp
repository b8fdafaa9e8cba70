#include "../example.h"

int main() {
  Example cl;
  int* shared = cl.new_coarse_svm();
  const int seven = 7;
  clEnqueueSVMMemFill(cl.queue, shared, &seven, sizeof seven, kBytes, NO_EVENTS);
  clFlush(cl.queue);
  sleep(1);
  clSVMFree(cl.context, shared);  // <- reported here
}
