#pragma once

#include <memory>
#include <vector>

#include "layer/driver/opencl.h"
#include "model/origin.h"

namespace clsan::layer {

// What a kernel does with one argument, if that turns out to be memory.
struct Parameter {
  enum class Kind : std::uint8_t { unknown, memory, value };

  Kind kind = Kind::unknown;
  model::Certainty reads = model::Certainty::unknown;
  model::Certainty writes = model::Certainty::unknown;
};

struct Signature {
  std::vector<Parameter> parameters;
  bool hides_argument_info = false;  // clsan asked for it and the program did not
};

// For a kernel that the driver has just made of `program`.
std::shared_ptr<const Signature> signature_of(cl_kernel kernel, cl_program program);

}  // namespace clsan::layer
