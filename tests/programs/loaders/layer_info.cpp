// What every layer of the tests tells the loader.
#include <CL/cl_layer.h>

cl_int clGetLayerInfo(cl_layer_info name, size_t, void* value, size_t* size_ret) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (size_ret) *size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}
