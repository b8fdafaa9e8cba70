// An ICD loader that knows nothing of layers, like the one in the CUDA toolkit. It serves one driver.
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <tuple>

#include "loaders/vendor.h"

namespace {

template <typename Function>
struct Signature;

template <typename Result, typename... Parameters>
struct Signature<Result(Parameters...)> {
  using result = Result;
  template <size_t Index>
  using parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;
};

const cl_icd_dispatch& only_driver() {
  cl_platform_id platform = nullptr;
  get_vendor_platform(1, &platform, nullptr);
  return dispatch_of(platform);
}

}  // namespace

#define PARAMETER(unused, index, name) Signature<decltype(name)>::parameter<index> argument##index
#define DEFINE(name, count, table)                                                \
  Signature<decltype(name)>::result name(BOOST_PP_ENUM(count, PARAMETER, name)) { \
    return (table).name(BOOST_PP_ENUM_PARAMS(count, argument));                   \
  }
#define FORWARD(name, count) DEFINE(name, count, dispatch_of(argument0))

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return get_vendor_platform(room, platforms, count);
}

DEFINE(clCreateContext, 6, only_driver())
DEFINE(clCreateContextFromType, 5, only_driver())
DEFINE(clWaitForEvents, 2, only_driver())
DEFINE(clGetExtensionFunctionAddress, 1, only_driver())
FORWARD(clGetPlatformInfo, 5)
FORWARD(clGetDeviceIDs, 5)
FORWARD(clGetDeviceInfo, 5)
FORWARD(clCreateSubDevices, 5)
FORWARD(clRetainDevice, 1)
FORWARD(clReleaseDevice, 1)
FORWARD(clSetDefaultDeviceCommandQueue, 3)
FORWARD(clGetDeviceAndHostTimer, 3)
FORWARD(clGetHostTimer, 2)
FORWARD(clRetainContext, 1)
FORWARD(clReleaseContext, 1)
FORWARD(clGetContextInfo, 5)
FORWARD(clSetContextDestructorCallback, 3)
FORWARD(clCreateCommandQueueWithProperties, 4)
FORWARD(clRetainCommandQueue, 1)
FORWARD(clReleaseCommandQueue, 1)
FORWARD(clGetCommandQueueInfo, 5)
FORWARD(clCreateBuffer, 5)
FORWARD(clCreateSubBuffer, 5)
FORWARD(clCreateImage, 6)
FORWARD(clCreatePipe, 6)
FORWARD(clCreateBufferWithProperties, 6)
FORWARD(clCreateImageWithProperties, 7)
FORWARD(clRetainMemObject, 1)
FORWARD(clReleaseMemObject, 1)
FORWARD(clGetSupportedImageFormats, 6)
FORWARD(clGetMemObjectInfo, 5)
FORWARD(clGetImageInfo, 5)
FORWARD(clGetPipeInfo, 5)
FORWARD(clSetMemObjectDestructorCallback, 3)
FORWARD(clSVMAlloc, 4)
FORWARD(clSVMFree, 2)
FORWARD(clCreateSamplerWithProperties, 3)
FORWARD(clRetainSampler, 1)
FORWARD(clReleaseSampler, 1)
FORWARD(clGetSamplerInfo, 5)
FORWARD(clCreateProgramWithSource, 5)
FORWARD(clCreateProgramWithBinary, 7)
FORWARD(clCreateProgramWithBuiltInKernels, 5)
FORWARD(clCreateProgramWithIL, 4)
FORWARD(clRetainProgram, 1)
FORWARD(clReleaseProgram, 1)
FORWARD(clBuildProgram, 6)
FORWARD(clCompileProgram, 9)
FORWARD(clLinkProgram, 9)
FORWARD(clSetProgramReleaseCallback, 3)
FORWARD(clSetProgramSpecializationConstant, 4)
FORWARD(clUnloadPlatformCompiler, 1)
FORWARD(clGetProgramInfo, 5)
FORWARD(clGetProgramBuildInfo, 6)
FORWARD(clCreateKernel, 3)
FORWARD(clCreateKernelsInProgram, 4)
FORWARD(clCloneKernel, 2)
FORWARD(clRetainKernel, 1)
FORWARD(clReleaseKernel, 1)
FORWARD(clSetKernelArg, 4)
FORWARD(clSetKernelArgSVMPointer, 3)
FORWARD(clSetKernelExecInfo, 4)
FORWARD(clGetKernelInfo, 5)
FORWARD(clGetKernelArgInfo, 6)
FORWARD(clGetKernelWorkGroupInfo, 6)
FORWARD(clGetKernelSubGroupInfo, 8)
FORWARD(clGetEventInfo, 5)
FORWARD(clCreateUserEvent, 2)
FORWARD(clRetainEvent, 1)
FORWARD(clReleaseEvent, 1)
FORWARD(clSetUserEventStatus, 2)
FORWARD(clSetEventCallback, 4)
FORWARD(clGetEventProfilingInfo, 5)
FORWARD(clFlush, 1)
FORWARD(clFinish, 1)
FORWARD(clEnqueueReadBuffer, 9)
FORWARD(clEnqueueReadBufferRect, 14)
FORWARD(clEnqueueWriteBuffer, 9)
FORWARD(clEnqueueWriteBufferRect, 14)
FORWARD(clEnqueueFillBuffer, 9)
FORWARD(clEnqueueCopyBuffer, 9)
FORWARD(clEnqueueCopyBufferRect, 13)
FORWARD(clEnqueueReadImage, 11)
FORWARD(clEnqueueWriteImage, 11)
FORWARD(clEnqueueFillImage, 8)
FORWARD(clEnqueueCopyImage, 9)
FORWARD(clEnqueueCopyImageToBuffer, 9)
FORWARD(clEnqueueCopyBufferToImage, 9)
FORWARD(clEnqueueMapBuffer, 10)
FORWARD(clEnqueueMapImage, 12)
FORWARD(clEnqueueUnmapMemObject, 6)
FORWARD(clEnqueueMigrateMemObjects, 7)
FORWARD(clEnqueueNDRangeKernel, 9)
FORWARD(clEnqueueNativeKernel, 10)
FORWARD(clEnqueueMarkerWithWaitList, 4)
FORWARD(clEnqueueBarrierWithWaitList, 4)
FORWARD(clEnqueueSVMFree, 8)
FORWARD(clEnqueueSVMMemcpy, 8)
FORWARD(clEnqueueSVMMemFill, 8)
FORWARD(clEnqueueSVMMap, 8)
FORWARD(clEnqueueSVMUnmap, 5)
FORWARD(clEnqueueSVMMigrateMem, 8)
FORWARD(clGetExtensionFunctionAddressForPlatform, 2)
FORWARD(clCreateImage2D, 8)
FORWARD(clCreateImage3D, 10)
FORWARD(clEnqueueMarker, 2)
FORWARD(clEnqueueWaitForEvents, 3)
FORWARD(clEnqueueBarrier, 1)
FORWARD(clCreateCommandQueue, 4)
FORWARD(clCreateSampler, 5)
FORWARD(clEnqueueTask, 5)
