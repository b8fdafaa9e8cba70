#include "../../../docs/rules/example.h"
#include "two_units.h"

template <typename Pixel>
Pixel brightest(const Pixel* pixels) {
  return pixels[100] + bias();  // reported here
}

int main() {
  const Example cl;
  cl_mem buffer = cl.new_buffer(bias());
  int* pixels = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, pixels, NO_EVENTS);
  show(scaled(brightest(pixels)));
}
