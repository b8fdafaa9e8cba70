// The groups of OpenCL functions, and how they answer.
#pragma once

#include <cstring>

#include "tests/fake_driver/objects.h"

namespace fake {

void add_events(cl_icd_dispatch& table);
void add_kernels(cl_icd_dispatch& table);
void add_maps(cl_icd_dispatch& table);
void add_memory_objects(cl_icd_dispatch& table);
void add_platform(cl_icd_dispatch& table);
void add_queues(cl_icd_dispatch& table);
void add_transfers(cl_icd_dispatch& table);

constexpr std::size_t kSubBufferAlignment = 128;
constexpr std::size_t kLargestObject = 1 << 30;

cl_device_id the_device();

// The last three arguments of a clGet...Info function.
struct Answer {
  std::size_t room;
  void* value;
  std::size_t* size_ret;

  cl_int bytes(const void* answer, std::size_t size) const {
    if (value && room < size) return CL_INVALID_VALUE;
    if (value) std::memcpy(value, answer, size);
    if (size_ret) *size_ret = size;
    return CL_SUCCESS;
  }
  cl_int text(const char* answer) const { return bytes(answer, std::strlen(answer) + 1); }
  template <class T>
  cl_int of(T answer) const {
    return bytes(&answer, sizeof answer);
  }
};

template <class T>
T* made(T* object, cl_int* status) {
  if (status) *status = CL_SUCCESS;
  return object;
}

inline std::nullptr_t not_made(cl_int error, cl_int* status) {
  if (status) *status = error;
  return nullptr;
}

}  // namespace fake
