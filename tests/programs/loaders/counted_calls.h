// One short program with a use after unmap, whatever way its OpenCL functions were found. It prints how many calls it
// made.
#pragma once

#include <CL/cl_icd.h>

#include "support/opencl.h"

#define EACH_COUNTED_FUNCTION(X)              \
  X(clGetPlatformIDs)                         \
  X(clGetDeviceIDs)                           \
  X(clGetDeviceInfo)                          \
  X(clGetExtensionFunctionAddressForPlatform) \
  X(clCreateContext)                          \
  X(clCreateCommandQueue)                     \
  X(clCreateBuffer)                           \
  X(clEnqueueWriteBuffer)                     \
  X(clEnqueueReadBuffer)                      \
  X(clEnqueueMapBuffer)                       \
  X(clEnqueueUnmapMemObject)                  \
  X(clWaitForEvents) X(clReleaseEvent) X(clFinish) X(clReleaseMemObject) X(clReleaseCommandQueue) X(clReleaseContext)

void make_counted_calls(const cl_icd_dispatch& functions);
