#include "../example.h"

int main() {
  Example cl;
  cl_kernel brighten = cl.new_kernel(
      "kernel void brighten(read_only image2d_t from, write_only image2d_t to) {\n"
      "  int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
      "  write_imageui(to, at, read_imageui(from, at) + 1);\n"
      "}\n");
  cl_mem image = cl.new_image(0);
  const cl_uint4 black = {};
  clEnqueueFillImage(cl.queue, image, &black, kOrigin, kWholeImage, NO_EVENTS);
  cl_mem result = cl.new_image(0);
  clSetKernelArg(brighten, 0, sizeof image, &image);
  clSetKernelArg(brighten, 1, sizeof result, &result);
  clEnqueueNDRangeKernel(cl.queue, brighten, 2, nullptr, kWholeImage, nullptr, NO_EVENTS);
}
