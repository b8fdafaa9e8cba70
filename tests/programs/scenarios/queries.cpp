// What clsan adds to objects and builds must not show. These print the answers, and the test compares them with a bare
// run.
#include "support/scenario.h"

namespace {

template <typename Query, typename Handle>
void print_number(const char* label, Query query, Handle handle, cl_uint name) {
  cl_ulong value = 0;
  size_t size = 0;
  const cl_int status = query(handle, name, sizeof value, &value, &size);
  std::printf("%s: status %d, size %zu, value %lu\n", label, status, size, value);
}

#define PRINT_NUMBER(query, handle, name) print_number(#name, query, handle, name)

void print_memory_object(cl_mem object, const void* host) {
  PRINT_NUMBER(clGetMemObjectInfo, object, CL_MEM_TYPE);
  PRINT_NUMBER(clGetMemObjectInfo, object, CL_MEM_FLAGS);
  PRINT_NUMBER(clGetMemObjectInfo, object, CL_MEM_SIZE);
  PRINT_NUMBER(clGetMemObjectInfo, object, CL_MEM_OFFSET);
  PRINT_NUMBER(clGetMemObjectInfo, object, CL_MEM_REFERENCE_COUNT);
  void* answer = &answer;
  CHECK_CL(clGetMemObjectInfo(object, CL_MEM_HOST_PTR, sizeof answer, &answer, nullptr));
  std::printf("host pointer: %s\n", !answer ? "null" : answer == host ? "the program's" : "another");
}

void print_build(const Device& cl, cl_program program) {
  size_t size = 0;
  CHECK_CL(clGetProgramBuildInfo(program, cl.device, CL_PROGRAM_BUILD_OPTIONS, 0, nullptr, &size));
  char options[256] = {};
  const cl_int status = clGetProgramBuildInfo(program, cl.device, CL_PROGRAM_BUILD_OPTIONS, size, options, nullptr);
  std::printf("options: status %d, size %zu, '%s'\n", status, size, options);
  cl_kernel kernel = clCreateKernel(program, "run", nullptr);
  // Unasked, a driver is free to give the name or not.
  if (std::strstr(options, "-cl-kernel-arg-info")) {
    char name[16] = {};
    const cl_int named = clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof name, name, nullptr);
    std::printf("first argument: status %d, '%s'\n", named, name);
  }
  PRINT_NUMBER(clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT);
  PRINT_NUMBER(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT);
}

}  // namespace

SCENARIO(buffers_describe_themselves, same_output) {
  const cl_mem_flags kinds[] = {0, CL_MEM_READ_ONLY, CL_MEM_ALLOC_HOST_PTR, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY};
  const size_t sizes[] = {kPage, 16 * kBytes};
  for (const size_t bytes : sizes) {
    for (const cl_mem_flags flags : kinds) {
      print_memory_object(cl.blank_buffer(bytes, flags), nullptr);
      cl_mem parent = cl.buffer(1, bytes, flags);
      print_memory_object(parent, nullptr);
      print_memory_object(cl.sub_buffer(parent, 1024, 1024), nullptr);
    }
  }
}

SCENARIO(buffers_over_host_memory_describe_themselves, same_output) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  print_memory_object(buffer, host);
  print_memory_object(cl.sub_buffer(buffer, kHalf, kPage), host + kMiddle);
}

SCENARIO(images_describe_themselves, same_output, pocl_only) {
  int* host = heap_ints(1);
  cl_mem images[] = {cl.image(1), cl.image(CL_MEM_USE_HOST_PTR, {CL_MEM_OBJECT_IMAGE2D, 200, kSide, 0, 0, kRow}, host),
                     cl.image_over(cl.buffer(1, 16 * kBytes), 4096)};
  for (cl_mem image : images) {
    print_memory_object(image, host);
    PRINT_NUMBER(clGetImageInfo, image, CL_IMAGE_ROW_PITCH);
    PRINT_NUMBER(clGetImageInfo, image, CL_IMAGE_WIDTH);
  }
}

SCENARIO(maps_are_counted, same_output, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  int* first = cl.map(buffer, CL_MAP_READ);
  cl.map(buffer, CL_MAP_READ, {.bytes = 4});
  PRINT_NUMBER(clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
  cl.start_unmap(buffer, first);
  cl.finish();
  // PoCL lowers the count after it has woken the thread.
  cl_uint count = 2;
  for (int tries = 0; count == 2 && tries < 5000; ++tries, usleep(1000))
    CHECK_CL(clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT, sizeof count, &count, nullptr));
  PRINT_NUMBER(clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
}

SCENARIO(events_name_their_commands, same_output) {
  cl_mem buffer = cl.buffer(1);
  Event events[4];
  cl.start_read(buffer, heap_ints(0), {.done = &events[0]});
  cl.start_write(buffer, heap_ints(2), {.bytes = 40, .done = &events[1]});
  int* mapped = cl.map(buffer, CL_MAP_WRITE, {.bytes = 40, .done = &events[2]});
  cl.start_unmap(buffer, mapped, {.done = &events[3]});
  cl.finish();
  for (const Event& event : events) {
    event.wait();  // on rusticl 22.3, its status can lag behind that of a later command
    PRINT_NUMBER(clGetEventInfo, event.handle, CL_EVENT_COMMAND_TYPE);
    PRINT_NUMBER(clGetEventInfo, event.handle, CL_EVENT_COMMAND_EXECUTION_STATUS);
  }
  PRINT_NUMBER(clGetCommandQueueInfo, cl.queue, CL_QUEUE_PROPERTIES);
}

SCENARIO(build_without_options, same_output) { print_build(cl, cl.build(Kernel::twice, nullptr)); }

SCENARIO(build_with_options, same_output) { print_build(cl, cl.build(Kernel::twice, "-DWIDTH=4 -cl-mad-enable")); }

SCENARIO(build_that_asks_for_argument_information, same_output) {
  print_build(cl, cl.build(Kernel::twice, "-cl-kernel-arg-info"));
}

SCENARIO(separate_compile_and_link, same_output, pocl_only) {
  const char* source = source_of(Kernel::twice);
  cl_program part = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  CHECK_CL(clCompileProgram(part, 1, &cl.device, "-DPART", 0, nullptr, nullptr, nullptr, nullptr));
  char options[256] = {};
  CHECK_CL(clGetProgramBuildInfo(part, cl.device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, nullptr));
  std::printf("compiled with '%s'\n", options);
  print_build(cl, clLinkProgram(cl.context, 1, &cl.device, "", 1, &part, nullptr, nullptr, nullptr));
}
