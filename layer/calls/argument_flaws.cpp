#include "layer/calls/argument_flaws.h"

#include "layer/command/request.h"
#include "layer/driver/image_formats.h"

namespace clsan::layer {
namespace {

using namespace rules::clause;
using model::Certainty;
using Form = Parameter::Form;

const Clause* flaw_of_image(const Parameter& parameter, const model::MemObject& object) {
  if (object.type == 0) return nullptr;
  if (!is_image(object.type) || (parameter.image_type != 0 && object.type != parameter.image_type)) return &kWrongImage;
  if (parameter.image_access == CL_KERNEL_ARG_ACCESS_READ_ONLY && !object.kernels_read) return &kImageAgainstFlags;
  return parameter.image_access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY && !object.kernels_write ? &kImageAgainstFlags
                                                                                            : nullptr;
}

bool writes_what_other_uses(const Parameter& parameter, const Parameter& other) {
  return likely(parameter.writes) && (likely(other.reads) || likely(other.writes));
}

Certainty conflict_between(const Kernel& kernel, std::size_t first, std::size_t second) {
  const Parameter& a = kernel.signature->parameters[first];
  const Parameter& b = kernel.signature->parameters[second];
  const Kernel::Argument& x = kernel.arguments[first];
  const Kernel::Argument& y = kernel.arguments[second];
  if (!x.object || !y.object || x.object->storage != y.object->storage || a.form != b.form) return Certainty::no;
  if (a.form == Form::image)
    return x.object == y.object && a.image_access != b.image_access ? Certainty::certain : Certainty::no;

  if (!x.object->extent.overlaps(y.object->extent)) return Certainty::no;
  if (a.writes == Certainty::no && b.writes == Certainty::no) return Certainty::no;
  // Programs share an SVM block out in parts.
  const bool is_likely =
      x.svm_pointer == y.svm_pointer && (writes_what_other_uses(a, b) || writes_what_other_uses(b, a));
  return is_likely ? Certainty::guessed : Certainty::unknown;
}

}  // namespace

const Clause* flaw_of_argument(const Signature& signature, cl_uint index, std::size_t size,
                               std::optional<const void*> word, const model::MemObject* object) {
  if (index >= signature.parameters.size()) return &kArgumentIndex;
  const Parameter& parameter = signature.parameters[index];
  if (parameter.form == Form::unknown) return nullptr;
  if (parameter.form == Form::local_pointer) return word ? &kValueForLocal : nullptr;
  if (!word) return parameter.form == Form::pointer ? nullptr : &kNoValue;
  if (parameter.form == Form::value) return size != parameter.size ? &kArgumentSize : nullptr;
  if (size != sizeof(cl_mem)) return &kArgumentSize;
  if (!object) return parameter.form == Form::image && !*word ? &kWrongImage : nullptr;
  if (differ(object->context, signature.context)) return &kArgumentOfOtherContext;
  if (parameter.form == Form::image) return flaw_of_image(parameter, *object);
  return is_image(object->type) ? &kImageForPointer : nullptr;
}

const Clause* flaw_of_svm_argument(const Signature& signature, cl_uint index, const void* pointer,
                                   const model::MemObject* block) {
  if (index >= signature.parameters.size()) return &kArgumentIndex;
  const Form form = signature.parameters[index].form;
  if (form != Form::unknown && form != Form::pointer) return &kSvmForNoPointer;
  if (!pointer || signature.has_system_svm) return nullptr;
  if (block) return differ(block->context, signature.context) ? &kArgumentOfOtherContext : nullptr;
  // It may be the end of a block, or come from an extension.
  return checker().model.svm_at(address_of(pointer) - 1) || checker().model.has_unknown_memory ? nullptr : &kNotSvm;
}

ShortVector<model::Alias> aliases_of(const Kernel& kernel) {
  const Signature& signature = *kernel.signature;
  const auto argument = [&](std::size_t index) {
    return std::shared_ptr<const model::KernelArgument>(kernel.signature, &signature.parameters[index].description);
  };
  ShortVector<model::Alias> aliases;
  for (const std::size_t second : signature.exclusive) {
    for (const std::size_t first : signature.exclusive) {
      if (first == second) break;
      if (const Certainty conflict = conflict_between(kernel, first, second); conflict != Certainty::no)
        aliases.push_back({{argument(first), argument(second)}, kernel.arguments[first].object, conflict});
    }
  }
  return aliases;
}

}  // namespace clsan::layer
