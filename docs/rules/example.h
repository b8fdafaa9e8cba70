// Set-up shared by the examples. Each builds with `c++ -g wrong.cpp -lOpenCL -pthread` and runs on the first device.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#include <CL/cl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr size_t kSide = 256;  // of an image, in pixels of four bytes
constexpr size_t kCount = kSide * kSide;
constexpr size_t kBytes = kCount * sizeof(int);
constexpr size_t kOrigin[3] = {0, 0, 0};
constexpr size_t kWholeImage[3] = {kSide, kSide, 1};

// The last three arguments of an enqueue call that waits for no event and returns none.
#define NO_EVENTS 0, nullptr, nullptr

inline void show(int value) { std::printf("%d\n", value); }

// A heap block of kCount ints.
inline int* new_ints(int value) {
  int* ints = static_cast<int*>(std::malloc(kBytes));
  for (size_t i = 0; i < kCount; ++i) ints[i] = value;
  return ints;
}

struct Example {
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

  Example() {
    cl_platform_id platform = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    if (platform) clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    if (device) context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    if (!context) {
      std::fputs("no OpenCL device\n", stderr);
      std::exit(1);
    }
    queue = new_queue();
  }
  ~Example() { clFinish(queue); }

  cl_command_queue new_queue() const { return clCreateCommandQueue(context, device, 0, nullptr); }

  // A buffer of kCount ints.
  cl_mem new_buffer(int value) const {
    int* ints = new_ints(value);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, kBytes, ints, nullptr);
    std::free(ints);
    return buffer;
  }

  cl_mem new_image(cl_mem_flags flags) const {
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, kSide, kSide};
    return needed(clCreateImage(context, flags, &format, &shape, nullptr, nullptr), "images");
  }

  int* new_coarse_svm() const {
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, nullptr);
    return static_cast<int*>(needed(svm ? clSVMAlloc(context, CL_MEM_READ_WRITE, kBytes, 0) : nullptr, "SVM"));
  }

  // clEnqueueMapBuffer, on `queue`.
  int* map(cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset = 0, size_t bytes = kBytes) const {
    return static_cast<int*>(clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, NO_EVENTS, nullptr));
  }

  // A blocking clEnqueueMapImage from the image's corner, on `queue`.
  void* map_image(cl_mem image, cl_map_flags flags, const size_t* region) const {
    size_t pitch = 0;
    return clEnqueueMapImage(queue, image, CL_TRUE, flags, kOrigin, region, &pitch, nullptr, NO_EVENTS, nullptr);
  }

  // Enqueues a fill of the whole buffer.
  static void fill(cl_command_queue on, cl_mem buffer, int value, cl_event* done = nullptr) {
    clEnqueueFillBuffer(on, buffer, &value, sizeof value, 0, kBytes, 0, nullptr, done);
  }

  // The only kernel in the source.
  cl_kernel new_kernel(const char* source, const char* options = "") const {
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &device, options, nullptr, nullptr);
    cl_kernel kernel = nullptr;
    clCreateKernelsInProgram(program, 1, &kernel, nullptr);
    return needed(kernel, "compiler");
  }

  // Enqueues a kernel that sets to[i] to twice from[i].
  void launch_twice(cl_mem from, cl_mem to) {
    if (!twice_) {
      twice_ = new_kernel(
          "kernel void twice(global const int* from, global int* to) {\n"
          "  to[get_global_id(0)] = 2 * from[get_global_id(0)];\n"
          "}\n");
    }
    clSetKernelArg(twice_, 0, sizeof from, &from);
    clSetKernelArg(twice_, 1, sizeof to, &to);
    clEnqueueNDRangeKernel(queue, twice_, 1, nullptr, &kCount, nullptr, NO_EVENTS);
  }

 private:
  // Exit status 77 is the usual sign of a skipped test.
  template <typename T>
  static T* needed(T* made, const char* feature) {
    if (made) return made;
    std::fprintf(stderr, "this device has no %s\n", feature);
    std::exit(77);
  }

  cl_kernel twice_ = nullptr;
};
