// clsan's idea of a pixel's size is the driver's, for every format that the driver has.
#include "support/scenario.h"

SCENARIO(every_format_fits_a_block_of_its_exact_size) {
  constexpr size_t kSmallSide = 32;
  cl_image_format formats[1024];
  cl_uint count = 0;
  CHECK_CL(clGetSupportedImageFormats(cl.context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 1024, formats, &count));
  require(count > 0, "images");
  const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, kSmallSide, kSmallSide};
  const Box all = {.width = kSmallSide, .height = kSmallSide};
  for (cl_uint index = 0; index < count && index < 1024; ++index) {
    cl_mem image = clCreateImage(cl.context, 0, &formats[index], &shape, nullptr, nullptr);
    size_t pixel = 0;
    CHECK_CL(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, nullptr));
    const size_t bytes = kSmallSide * kSmallSide * pixel;
    int* source = heap_ints(0x01010101, bytes);
    int* copy = heap_ints(0, bytes);
    cl.start_write_image(image, source, all);
    cl.start_read_image(image, copy, all);
    cl.finish();
    CHECK(std::memcmp(source, copy, bytes) == 0);
    CHECK_CL(clReleaseMemObject(image));
    std::free(source);
    std::free(copy);
  }
}
