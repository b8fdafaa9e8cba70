// An OpenCL driver that takes the liberties which the specification allows, and fails when it is told to.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "layer/driver/opencl.h"

namespace fake {

// When a command starts, once all that it follows has ended.
enum class Pace {
  random,  // at once, or within the delay after its flush
  eager,   // at once, flushed or not
  lazy,    // when a waiting or polling thread needs it, or else the whole delay after its flush
};

struct Settings {
  std::uint64_t seed = 0;
  Pace pace = Pace::random;
  std::chrono::microseconds delay{400};
  bool cpu = false;           // works in host pointers, and maps its own memory
  bool early_writes = false;  // a blocking write returns as soon as its source may be reused
  cl_uint vendor_id = 0xfa4e;
};

const cl_icd_dispatch& dispatch();

// Replaces the settings and the script of the environment. No object may exist.
void configure(const Settings& settings);

// The `nth` call of `function` from now, counted from 1, does nothing and gives CL_OUT_OF_RESOURCES.
void refuse(const std::string& function, unsigned nth = 1);

// The `nth` call of `function` from now is accepted, but its command does nothing and ends with CL_OUT_OF_RESOURCES.
void fail(const std::string& function, unsigned nth = 1);

// Runs every command that can run, flushed or not, and all callbacks. The program is told nothing.
void run_until_idle();

}  // namespace fake
