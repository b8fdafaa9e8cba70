#include "../example.h"

int main() {
  Example cl;
  int* shared = cl.new_coarse_svm();
  shared[5000] = 7;  // <- reported here
  clFinish(cl.queue);
  clSVMFree(cl.context, shared);
}
