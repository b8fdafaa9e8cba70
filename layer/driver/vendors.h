#pragma once

#include "layer/driver/call.h"
#include "layer/driver/queries.h"

namespace clsan::layer {

inline bool is_nvidia(cl_device_id device) {
  constexpr cl_uint kNvidiaVendorId = 0x10de;
  return query<cl_uint>(driver().clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID) == kNvidiaVendorId;
}

}  // namespace clsan::layer
