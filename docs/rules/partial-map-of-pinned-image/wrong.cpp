#include "../example.h"

int main() {
  Example cl;
  cl_mem image = cl.new_image(CL_MEM_ALLOC_HOST_PTR);
  const size_t region[3] = {8, 8, 1};
  void* pixels = cl.map_image(image, CL_MAP_WRITE, region);  // <- reported here
  std::memset(pixels, 0, 32);
  clEnqueueUnmapMemObject(cl.queue, image, pixels, NO_EVENTS);
}
