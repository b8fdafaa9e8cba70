// Follows what each of the program's programs is built from. Without the option `kernels`, none of this does anything.
#pragma once

#include <span>

#include "layer/kernels/build.h"

namespace clsan::layer {

// These two need the checker's lock.
std::shared_ptr<const Builds> builds_of(cl_program program);
void forget_builds(cl_program program);

// Spans the driver's call that builds or compiles, whose callback may already make kernels.
class Compilation {
 public:
  // No devices stand for all.
  Compilation(cl_program program, const std::shared_ptr<const std::string>& source,
              std::span<const cl_device_id> devices, const char* options, const Headers& headers);

  // Returns `status`.
  cl_int ended(cl_int status) const;

 private:
  cl_program program_;
  std::shared_ptr<const Builds> before_;
  Builds made_;
  bool may_read_files_ = false;
};

void note_link(cl_program program, std::span<const cl_program> inputs, const char* options);
void note_binaries(cl_program program, std::span<const cl_device_id> devices, const std::size_t* sizes,
                   const unsigned char** binaries);
// `answer` is that to CL_PROGRAM_BINARIES.
void remember_binaries(cl_program program, const void* answer, std::size_t size);

}  // namespace clsan::layer
