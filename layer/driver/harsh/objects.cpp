// The making of buffers and images. Each is first made as the program asks, so that errors are the real driver's own.
#include <unordered_set>

#include "layer/driver/harsh/copies.h"
#include "layer/driver/harsh/lifetimes.h"
#include "layer/driver/harsh/pitches.h"
#include "layer/driver/harsh/poison.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/image_formats.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

using model::ImageLayout;
using std::size_t;

// Those that got CL_MEM_COPY_HOST_PTR here. Under the lock.
std::unordered_set<cl_mem>& poisoned() {
  static auto* const all = new std::unordered_set<cl_mem>;
  return *all;
}

// A fill would need a queue and a wait, which a callback must not make.
cl_mem filled_with_poison(cl_mem made, size_t size, const MakeObject& make) {
  const auto flags = query<cl_mem_flags>(driver().clGetMemObjectInfo, made, CL_MEM_FLAGS);
  const std::shared_ptr<Pages> source = flags ? poison_source(size) : nullptr;
  cl_mem replacement =
      source ? make(*flags | CL_MEM_COPY_HOST_PTR, watch::pointer(source->range.begin), nullptr) : nullptr;
  if (!replacement) return made;
  driver().clReleaseMemObject(made);
  const auto forget = [](cl_mem ended, void*) {
    const Lock lock;
    poisoned().erase(ended);
  };
  driver().clSetMemObjectDestructorCallback(replacement, forget, nullptr);
  const Lock lock;
  poisoned().insert(replacement);
  return replacement;
}

// `layout` is empty if it is unknown, or properties may give the object memory of their own.
cl_mem create(cl_context context, cl_mem_flags flags, void* host, std::optional<ImageLayout> layout, cl_int* status,
              const MakeObject& make) {
  {
    const Lock lock;
    // Holding an unmap takes the markers of OpenCL 1.2.
    if (!traits_of(context).has_argument_info) layout.reset();
  }
  cl_mem made = make(flags, host, status);
  if (made && host && (flags & CL_MEM_USE_HOST_PTR)) return over_copy(made, flags, host, layout, make);
  if (made && !host && layout && takes(Use::poisoned_object))
    return filled_with_poison(made, layout->padded_size(), make);
  return made;
}

bool has_none(const cl_mem_properties* properties) { return !properties || properties[0] == 0; }

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return create(context, flags, host, one_row(size), status, [&](cl_mem_flags given, void* memory, cl_int* code) {
    return driver().clCreateBuffer(context, given, size, memory, code);
  });
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                     size_t size, void* host, cl_int* status) {
  return create(context, flags, host, has_none(properties) ? std::optional(one_row(size)) : std::nullopt, status,
                [&](cl_mem_flags given, void* memory, cl_int* code) {
                  return driver().clCreateBufferWithProperties(context, properties, given, size, memory, code);
                });
}

std::optional<ImageLayout> own_layout(const cl_image_format* format, const cl_image_desc* desc, const void* host) {
  if (!desc || desc->buffer || (!host && (desc->image_row_pitch || desc->image_slice_pitch))) return std::nullopt;
  return layout_of(format, desc, host != nullptr);
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format, const cl_image_desc* desc,
                    void* host, cl_int* status) {
  return create(context, flags, host, own_layout(format, desc, host), status,
                [&](cl_mem_flags given, void* memory, cl_int* code) {
                  return driver().clCreateImage(context, given, format, desc, memory, code);
                });
}

cl_mem create_image_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                    const cl_image_format* format, const cl_image_desc* desc, void* host,
                                    cl_int* status) {
  return create(context, flags, host, has_none(properties) ? own_layout(format, desc, host) : std::nullopt, status,
                [&](cl_mem_flags given, void* memory, cl_int* code) {
                  return driver().clCreateImageWithProperties(context, properties, given, format, desc, memory, code);
                });
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row, void* host, cl_int* status) {
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row};
  return create(context, flags, host, own_layout(format, &desc, host), status,
                [&](cl_mem_flags given, void* memory, cl_int* code) {
                  return driver().clCreateImage2D(context, given, format, width, height, row, memory, code);
                });
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row, size_t slice, void* host, cl_int* status) {
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 1, row, slice};
  return create(context, flags, host, own_layout(format, &desc, host), status,
                [&](cl_mem_flags given, void* memory, cl_int* code) {
                  return driver().clCreateImage3D(context, given, format, width, height, depth, row, slice, memory,
                                                  code);
                });
}

cl_mem root_of(cl_mem object) {
  while (cl_mem parent =
             query<cl_mem>(driver().clGetMemObjectInfo, object, CL_MEM_ASSOCIATED_MEMOBJECT).value_or(nullptr))
    object = parent;
  return object;
}

cl_int get_info(cl_mem object, cl_mem_info name, size_t size, void* value, size_t* size_ret) {
  if (name == CL_MEM_REFERENCE_COUNT || name == CL_MEM_MAP_COUNT) release_all_kept();
  const cl_int result = driver().clGetMemObjectInfo(object, name, size, value, size_ret);
  if (result != CL_SUCCESS || !value || (name != CL_MEM_FLAGS && name != CL_MEM_HOST_PTR)) return result;
  cl_mem root = root_of(object);
  const Lock lock;
  if (name == CL_MEM_FLAGS && poisoned().contains(root))
    set_answer<cl_mem_flags>(value, answer_in<cl_mem_flags>(value) & ~CL_MEM_COPY_HOST_PTR);
  // Some drivers keep the pointer that they have copied from.
  if (name == CL_MEM_HOST_PTR && poisoned().contains(root)) set_answer<void*>(value, nullptr);
  if (const Original original = name == CL_MEM_HOST_PTR ? original_of(answer_in<std::uintptr_t>(value)) : Original{};
      original.address != 0)
    set_answer(value, original.address);
  return result;
}

}  // namespace

void replace_objects(cl_icd_dispatch& table) {
  replace<create_buffer>(table.clCreateBuffer);
  replace<create_buffer_with_properties>(table.clCreateBufferWithProperties);
  replace<create_image>(table.clCreateImage);
  replace<create_image_with_properties>(table.clCreateImageWithProperties);
  replace<create_image_2d>(table.clCreateImage2D);
  replace<create_image_3d>(table.clCreateImage3D);
  replace<get_info>(table.clGetMemObjectInfo);
}

}  // namespace clsan::layer::harsh
