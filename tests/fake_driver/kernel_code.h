// There is no compiler: these stand for the kernels of the same names in tests/programs/generator/device.cpp.
#pragma once

#include <span>

#include "layer/driver/opencl.h"
#include "tests/fake_driver/grid.h"

namespace fake {

// The buffers come first, and of those the constant ones. Then come numbers of type uint.
struct KernelCode {
  const char* name;
  cl_uint constant_buffers;
  cl_uint buffers;
  cl_uint numbers;
  void (*run)(std::span<Byte* const> buffers, std::span<const cl_uint> numbers);
};

inline constexpr KernelCode kKernels[] = {
    {"add_to_bytes", 0, 1, 3,
     [](std::span<Byte* const> buffers, std::span<const cl_uint> numbers) {
       const cl_uint amount = numbers[2];
       for (Byte& byte : std::span(buffers[0] + numbers[0], numbers[1])) byte += amount;
     }},
    {"xor_bytes", 1, 2, 3,
     [](std::span<Byte* const> buffers, std::span<const cl_uint> numbers) {
       const Byte* from = buffers[0] + numbers[0];
       for (Byte& byte : std::span(buffers[1] + numbers[1], numbers[2])) byte ^= *from++;
     }},
};

}  // namespace fake
