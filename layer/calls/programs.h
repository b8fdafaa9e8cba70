#pragma once

#include <memory>
#include <vector>

#include "layer/driver/opencl.h"
#include "model/access.h"

namespace clsan::layer {

// What a kernel does with one argument, if that turns out to be memory.
struct Parameter {
  enum class Kind : std::uint8_t { unknown, memory, value };

  enum class Form : std::uint8_t { unknown, pointer, local_pointer, image, value };

  Kind kind = Kind::unknown;
  model::Certainty reads = model::Certainty::unknown;
  model::Certainty writes = model::Certainty::unknown;
  model::KernelArgument description;
  bool may_carry_addresses = false;  // that a device with system SVM can follow
  bool is_plainly_written = false;   // which no flag of the object can outweigh

  // As it is declared.
  Form form = Form::unknown;
  bool is_restrict = false;
  cl_kernel_arg_access_qualifier image_access = 0;
  cl_mem_object_type image_type = 0;  // zero if unknown, as is the size
  std::size_t size = 0;
};

struct Signature {
  std::vector<Parameter> parameters;
  model::KernelArgument declared_svm;
  std::vector<std::size_t> exclusive;  // the images and restrict pointers
  const void* context = nullptr;
  bool has_system_svm = true;
  bool needs_even_groups = false;
};

// For a kernel that the driver has just made of `program`.
std::shared_ptr<const Signature> signature_of(cl_kernel kernel, cl_program program);

}  // namespace clsan::layer
