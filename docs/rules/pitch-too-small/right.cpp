#include "../example.h"

int main() {
  Example cl;
  cl_mem image = cl.new_image(CL_MEM_READ_ONLY);
  int* pixels = new_ints(0);
  const size_t pitch = kSide * sizeof(int);
  clEnqueueWriteImage(cl.queue, image, CL_TRUE, kOrigin, kWholeImage, pitch, 0, pixels, NO_EVENTS);
  std::free(pixels);
}
