#include "layer/calls/memory_creation.h"

#include "layer/calls/creation_flaws.h"
#include "layer/calls/intercepts.h"
#include "layer/command/provisional.h"
#include "layer/command/request.h"
#include "layer/driver/image_formats.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using model::ImageLayout;
using std::size_t;

constexpr cl_mem_flags kHostFlags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

// From this size, a map is too large to copy cheaply.
constexpr size_t kSmallestReplaced = 1 << 20;

// What the program asked for, of any kind of object.
struct Wish {
  cl_context context;
  cl_mem_flags flags;
  void* host;
  size_t size;  // zero if unknown
  const char* noun;
  bool plain = true;
  std::optional<ImageLayout> image;
  cl_mem parent = nullptr;
  size_t offset = 0;
  Range undescribed;  // the most of `host` that an image of unknown layout can take
  cl_image_desc shape{CL_MEM_OBJECT_BUFFER};
  cl_image_format format{};

  Range host_range() const { return host ? Range::of(host, size) : Range{}; }
  bool uses_host() const { return (flags & kHostFlags) == CL_MEM_USE_HOST_PTR && !host_range().empty() && !parent; }
  bool copies_host() const { return (flags & CL_MEM_COPY_HOST_PTR) && !host_range().empty(); }
};

// The driver uses the pages for as long as its object lives, which is longer than the program's references.
void keep_for(cl_mem object, const std::shared_ptr<watch::SharedMemory>& pages) {
  using Keeper = std::shared_ptr<watch::SharedMemory>;
  driver().clSetMemObjectDestructorCallback(
      object, [](cl_mem, void* keeper) { delete static_cast<Keeper*>(keeper); }, new Keeper(pages));
}

// Some drivers turn no flags at all into CL_MEM_READ_WRITE, and say so when asked.
cl_mem_flags default_flags(cl_context context) {
  cl_mem probe = driver().clCreateBuffer(context, 0, 1, nullptr, nullptr);
  if (!probe) return 0;
  const auto flags = query<cl_mem_flags>(driver().clGetMemObjectInfo, probe, CL_MEM_FLAGS);
  driver().clReleaseMemObject(probe);
  return flags.value_or(0);
}

// On a CPU driver, gives a large buffer memory that can be mapped twice, so that its views need no copy.
cl_mem make_on_shared_pages(const Wish& wish, const MakeObject& make, std::shared_ptr<watch::SharedMemory>& pages) {
  constexpr cl_mem_flags kKnown = kHostFlags | CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY |
                                  CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
  const bool consistent = (wish.host != nullptr) == ((wish.flags & CL_MEM_COPY_HOST_PTR) != 0);
  if (!wish.plain || wish.image || wish.parent || wish.size < kSmallestReplaced || !consistent ||
      (wish.flags & (~kKnown | CL_MEM_USE_HOST_PTR))) {
    return nullptr;
  }
  pages = watch::SharedMemory::make(wish.size);
  if (!pages) return nullptr;
  void* const memory = watch::pointer(pages->range().begin);
  const cl_mem_flags flags =
      (wish.flags == 0 ? default_flags(wish.context) : wish.flags & ~kHostFlags) | CL_MEM_USE_HOST_PTR;
  // The source is read only once the driver has shown that it takes the size, and before it may copy the memory.
  if (wish.host) {
    cl_mem probe = make(flags, memory, nullptr);
    if (!probe) return nullptr;
    driver().clReleaseMemObject(probe);
    std::memcpy(memory, wish.host, wish.size);
  }
  cl_mem made = make(flags, memory, nullptr);
  if (made) keep_for(made, pages);
  return made;
}

const model::Clause* flaw_of(const Wish& wish) {
  if (!wish.plain) return nullptr;
  const model::ObjectPtr parent = checker().model.objects.find(wish.parent);
  if (parent && parent->dangling()) return nullptr;
  if (wish.image) return flaw_of_image(wish.flags, wish.shape, *wish.image, wish.host, parent.get());
  if (wish.shape.image_type != CL_MEM_OBJECT_BUFFER) return nullptr;
  if (!wish.parent) return flaw_of_buffer(wish.flags, wish.size, wish.host, checker().traits_of(wish.context));
  return parent ? flaw_of_sub_buffer(wish.flags, Range::of(wish.offset, wish.size), *parent,
                                     checker().traits_of(parent->context))
                : nullptr;
}

model::ObjectPtr add_to_model(cl_mem handle, const Wish& wish, const model::Origin& origin) {
  model::Model& model = checker().model;
  model::ObjectPtr object;
  if (const model::ObjectPtr parent = model.objects.find(wish.parent)) {
    const Range extent =
        wish.image && parent->image ? parent->extent : Range::of(parent->extent.begin + wish.offset, wish.size);
    object = model.add_view(handle, wish.noun, *parent, extent & parent->extent, origin);
    object->image = wish.image && parent->image ? parent->image : wish.image;
  } else {
    object = model.add_object(handle, wish.noun, wish.size, wish.uses_host() ? wish.host_range().begin : 0, origin);
    object->image = wish.image;
    object->pinned = wish.flags & CL_MEM_ALLOC_HOST_PTR;
    if (wish.plain && !wish.uses_host()) object->storage->definedness.follow(wish.size, wish.host != nullptr);
  }
  object->flags = wish.flags;
  if (wish.context) object->context = wish.context;
  object->type = wish.shape.image_type;
  object->format = std::uint64_t{wish.format.image_channel_order} << 32 | wish.format.image_channel_data_type;
  object->host_reads &= !(wish.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS));
  object->host_writes &= !(wish.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS));
  if (object->is_root) object->storage->flags = wish.flags;
  object->opaque |= wish.size == 0 || (wish.parent && !model.objects.find(wish.parent));
  object->storage->has_uncounted_changes |= object->opaque;
  if (wish.flags & CL_MEM_USE_HOST_PTR) object->undescribed = wish.undescribed;
  if (const model::ObjectPtr parent = object->opaque ? model.objects.find(wish.parent) : nullptr) {
    if (parent->storage->host != 0) object->undescribed = parent->storage->host_range();
  }
  object->kernels_read &= !(wish.flags & CL_MEM_WRITE_ONLY);
  object->kernels_write &= !(wish.flags & CL_MEM_READ_ONLY);
  return object;
}

cl_mem create(const Wish& wish, cl_int* status, const MakeObject& make) {
  const model::Origin& origin = this_origin();
  const Range host = wish.host_range();
  Checker& state = checker();
  Provisional provisional;
  std::optional<Watcher::Loan> loan;
  Traits traits;
  bool may_replace = false;
  const model::Clause* flaw = nullptr;
  state.transact([&](Findings& out) {
    state.watcher.calling(origin, this_call().stack_pointer(), out);
    traits = state.traits_of(wish.context);
    flaw = flaw_of(wish);
    may_replace = traits.shares_host_memory && state.watcher.enabled() && !flaw &&
                  state.watcher.maps().wants_supplied(origin.stack, wish.size);
    if (wish.parent) live(state.model.objects, wish.parent, origin, out);
    if (wish.uses_host() || wish.copies_host()) {
      // Few drivers touch the padding after an image's last row, but the specification asks for it.
      const Range needed = wish.image ? Range::of(host.begin, wish.image->padded_size()) : host;
      rules::check_fits(needed, block_at(host.begin), origin, out);
    }
    if (wish.copies_host() && state.watcher.concerns(host))
      state.watcher.touched({host, model::Touch::Kind::load, origin}, out);
    if (wish.host) loan.emplace(state.watcher.lend(host.empty() ? wish.undescribed : host, !wish.copies_host()));
    provisional.hold(out);
  });

  cl_int result = CL_SUCCESS;
  std::shared_ptr<watch::SharedMemory> supplied;
  cl_mem made = may_replace ? make_on_shared_pages(wish, make, supplied) : nullptr;
  const bool replaced = made != nullptr;
  if (!made) made = make(wish.flags, wish.host, &result);
  set_status(status, result);

  state.transact([&](Findings& out) {
    loan.reset();
    provisional.resolve(made != nullptr, out);
    if (!made) return rules::note_failed_call(origin, result, flaw, nullptr, out);
    if (flaw) rules::report_accepted_flaw(*flaw, origin, out);
    const model::StoragePtr storage = add_to_model(made, wish, origin)->storage;
    if (replaced) {
      storage->replaced_flags = wish.flags & kHostFlags;
      state.watcher.maps().supplied(*storage, supplied);
    }
    if (wish.copies_host())
      state.watcher.copied_from(*storage, wish.image ? wish.image->footprint(host.begin).bounds() : host);
    if (wish.uses_host() && !storage->is_svm()) state.watcher.created(storage, traits, this_call().stack_pointer());
  });
  return made;
}

cl_mem create_any_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                        const cl_image_desc* desc, void* host, bool plain, cl_int* status, const MakeObject& make) {
  cl_mem parent = desc ? desc->buffer : nullptr;
  const auto layout = layout_of(format, desc, host || parent, [](Extent bytes, size_t row_pitch, size_t slice_pitch) {
    const model::Origin& origin = this_origin();
    checker().transact([&](Findings& out) { rules::check_pitches(bytes, row_pitch, slice_pitch, origin, out); });
  });
  const size_t size = layout ? layout->footprint(0).bounds().end : 0;
  Wish wish{context, flags, host, size, "image", plain, layout, parent};
  wish.shape = desc ? *desc : cl_image_desc{};
  if (format) wish.format = *format;
  if (!layout && host && desc) {
    const size_t layers = desc->image_type == CL_MEM_OBJECT_IMAGE3D ? desc->image_depth : desc->image_array_size;
    const Extent region{desc->image_width, std::max<size_t>(desc->image_height, 1), std::max<size_t>(layers, 1)};
    wish.undescribed = most_of_an_image(host, {std::nullopt, region, desc->image_row_pitch, desc->image_slice_pitch});
  }
  return create(wish, status, make);
}

bool has_none(const cl_mem_properties* properties) { return !properties || properties[0] == 0; }

cl_mem create_plain_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return create_buffer(context, flags, size, host, true, status, [&](cl_mem_flags given, void* memory, cl_int* code) {
    return driver().clCreateBuffer(context, given, size, memory, code);
  });
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                     size_t size, void* host, cl_int* status) {
  return create_buffer(context, flags, size, host, has_none(properties), status,
                       [&](cl_mem_flags given, void* memory, cl_int* code) {
                         return driver().clCreateBufferWithProperties(context, properties, given, size, memory, code);
                       });
}

cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* info,
                         cl_int* status) {
  const bool is_region = info && type == CL_BUFFER_CREATE_TYPE_REGION;
  const auto region = is_region ? answer_in<cl_buffer_region>(info) : cl_buffer_region{};
  return create(
      {nullptr, flags, nullptr, region.size, "sub-buffer", is_region, std::nullopt, parent, region.origin}, status,
      [&](cl_mem_flags, void*, cl_int* code) { return driver().clCreateSubBuffer(parent, flags, type, info, code); });
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format, const cl_image_desc* desc,
                    void* host, cl_int* status) {
  return create_any_image(context, flags, format, desc, host, true, status,
                          [&](cl_mem_flags, void* memory, cl_int* code) {
                            return driver().clCreateImage(context, flags, format, desc, memory, code);
                          });
}

cl_mem create_image_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                    const cl_image_format* format, const cl_image_desc* desc, void* host,
                                    cl_int* status) {
  return create_any_image(
      context, flags, format, desc, host, has_none(properties), status, [&](cl_mem_flags, void* memory, cl_int* code) {
        return driver().clCreateImageWithProperties(context, properties, flags, format, desc, memory, code);
      });
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row_pitch, void* host, cl_int* status) {
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row_pitch};
  return create_any_image(
      context, flags, format, &desc, host, true, status, [&](cl_mem_flags, void* memory, cl_int* code) {
        return driver().clCreateImage2D(context, flags, format, width, height, row_pitch, memory, code);
      });
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void* host, cl_int* status) {
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 1, row_pitch, slice_pitch};
  return create_any_image(context, flags, format, &desc, host, true, status,
                          [&](cl_mem_flags, void* memory, cl_int* code) {
                            return driver().clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
                                                            slice_pitch, memory, code);
                          });
}

// An object whose memory comes from elsewhere, and whose shape only the driver can tell.
cl_mem note_foreign(cl_mem made, cl_context context, cl_mem_flags flags) {
  if (!made) return nullptr;
  Wish wish{context, flags, nullptr, 0, "shared object", false};
  const auto type = query<cl_mem_object_type>(driver().clGetMemObjectInfo, made, CL_MEM_TYPE);
  wish.shape.image_type = type.value_or(0);
  if (type == CL_MEM_OBJECT_BUFFER) {
    wish.size = query<size_t>(driver().clGetMemObjectInfo, made, CL_MEM_SIZE).value_or(0);
  } else if (type && type != CL_MEM_OBJECT_PIPE) {
    const auto side = [&](cl_image_info name) {
      return query<size_t>(driver().clGetImageInfo, made, name).value_or(0);
    };
    const auto format =
        query<cl_image_format>(driver().clGetImageInfo, made, CL_IMAGE_FORMAT).value_or(cl_image_format{});
    const cl_image_desc desc{*type, side(CL_IMAGE_WIDTH), side(CL_IMAGE_HEIGHT), side(CL_IMAGE_DEPTH),
                             side(CL_IMAGE_ARRAY_SIZE)};
    wish.format = format;
    wish.image = layout_of(&format, &desc, false);
    wish.size = wish.image ? wish.image->padded_size() : 0;
  }
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings&) { add_to_model(made, wish, origin); });
  return made;
}

template <auto function, class... Rest>
cl_mem create_foreign(cl_context context, cl_mem_flags flags, Rest... rest) {
  return note_foreign((driver().*function)(context, flags, rest...), context, flags);
}

cl_mem create_from_egl(cl_context context, CLeglDisplayKHR display, CLeglImageKHR image, cl_mem_flags flags,
                       const cl_egl_image_properties_khr* properties, cl_int* status) {
  return note_foreign(driver().clCreateFromEGLImageKHR(context, display, image, flags, properties, status), context,
                      flags);
}

}  // namespace

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, bool plain, cl_int* status,
                     const MakeObject& make) {
  return create({context, flags, host, size, "buffer", plain}, status, make);
}

void intercept_memory_creation(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clCreateBuffer = create_plain_buffer;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clCreateImage = create_image;
  table.clCreateImageWithProperties = create_image_with_properties;
  table.clCreateImage2D = create_image_2d;
  table.clCreateImage3D = create_image_3d;
  table.clCreatePipe = create_foreign<&Table::clCreatePipe>;
  table.clCreateFromGLBuffer = create_foreign<&Table::clCreateFromGLBuffer>;
  table.clCreateFromGLTexture = create_foreign<&Table::clCreateFromGLTexture>;
  table.clCreateFromGLTexture2D = create_foreign<&Table::clCreateFromGLTexture2D>;
  table.clCreateFromGLTexture3D = create_foreign<&Table::clCreateFromGLTexture3D>;
  table.clCreateFromGLRenderbuffer = create_foreign<&Table::clCreateFromGLRenderbuffer>;
  table.clCreateFromEGLImageKHR = create_from_egl;
}

}  // namespace clsan::layer
