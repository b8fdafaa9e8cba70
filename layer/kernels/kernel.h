#pragma once

#include "layer/calls/programs.h"
#include "layer/kernels/build.h"
#include "layer/kernels/setters.h"
#include "model/objects.h"

namespace clsan::layer {

// One of the program's kernels, as its next launch would find it.
struct Kernel {
  struct Argument {
    enum class Way : std::uint8_t { unset, value, no_value, svm };
    using SetPointer = cl_int (*)(cl_kernel, cl_uint, const void*);

    model::ObjectPtr object;
    const void* svm_pointer = nullptr;
    bool leads_anywhere = false;

    // To give the twin the same.
    Way way = Way::unset;
    SetPointer set_usm_pointer = nullptr;  // if it came that way
    std::size_t size = 0;
    std::shared_ptr<const std::string> value;

    std::string_view bytes() const { return value ? std::string_view(*value) : ""; }
  };

  const std::string& name() const { return signature->declared_svm.kernel; }

  std::uint32_t references = 1;
  std::shared_ptr<const Signature> signature;
  std::vector<Argument> arguments;
  std::array<std::vector<model::ObjectPtr>, 2> declared;  // as SVM and as USM. Null stands for plain memory.
  model::UsmKinds indirect;
  bool has_unseen_settings = false;  // from a function that clsan does not model
  std::shared_ptr<Setters> setters;

  // Only with the option `kernels`.
  std::shared_ptr<const Builds> builds;
  std::map<cl_kernel_exec_info, std::string> exec_info;
};

// The work-items of a launch.
struct Grid {
  bool has_work_items = true;
  bool has_no_dimensions = false;
  bool overflows = false;
  bool is_uneven = false;  // its last work-group is smaller
};

// What a kernel may reach of the storage through the object. A pointer into SVM is good for the whole block, even if it
// came as a buffer: the conformance suite walks from one sub-buffer into the next.
inline Range bounds_of(const model::MemObject& object) {
  return object.storage->is_svm() ? Range{0, object.storage->size} : object.extent;
}

}  // namespace clsan::layer
