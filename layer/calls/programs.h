#pragma once

#include <memory>
#include <vector>

#include "layer/driver/opencl.h"
#include "model/access.h"

namespace clsan::layer {

// What a kernel does with one argument, if that turns out to be memory.
struct Parameter {
  enum class Kind : std::uint8_t { unknown, memory, value };

  Kind kind = Kind::unknown;
  model::Certainty reads = model::Certainty::unknown;
  model::Certainty writes = model::Certainty::unknown;
  model::KernelArgument description;
  bool may_carry_addresses = false;  // that a device with system SVM can follow
};

struct Signature {
  std::vector<Parameter> parameters;
  model::KernelArgument declared_svm;
};

// For a kernel that the driver has just made of `program`.
std::shared_ptr<const Signature> signature_of(cl_kernel kernel, cl_program program);

}  // namespace clsan::layer
