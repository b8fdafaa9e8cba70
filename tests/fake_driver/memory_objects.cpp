// Buffers, sub-buffers and 2D images.
#include <new>

#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/script.h"

_cl_mem::~_cl_mem() {
  for (; !destructors.empty(); destructors.pop_back()) destructors.back()();
}

namespace fake {
namespace {

using std::size_t;

constexpr cl_mem_flags kAccessFlags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

bool host_pointer_fits(cl_mem_flags flags, const void* pointer) {
  return ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) == (pointer != nullptr);
}

// As a GPU, the driver copies a host pointer now, and from then on only maps and transfers touch it.
cl_mem create(cl_context context, cl_mem_flags flags, const Grid& host, const Extent& extent) {
  auto* const object = new _cl_mem{.context = context, .flags = flags, .size = host.slice_pitch};
  object->maps_in_place = settings().cpu;
  if (flags & CL_MEM_USE_HOST_PTR) object->host = host;
  if (object->host.start && object->maps_in_place) {
    object->device = host;
    return object;
  }
  object->allocation = allocate(extent[0] * extent[1]);
  object->device = Grid::of(object->allocation.get(), extent);
  if (host.start) copy(host, object->device, extent);
  return object;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* pointer, cl_int* status) {
  if (!context) return not_made(CL_INVALID_CONTEXT, status);
  if (size == 0 || size > kLargestObject) return not_made(CL_INVALID_BUFFER_SIZE, status);
  if (!host_pointer_fits(flags, pointer)) return not_made(CL_INVALID_HOST_PTR, status);
  const Extent extent{size, 1, 1};
  return made(create(context, flags, Grid::of(pointer, extent), extent), status);
}

cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* info,
                         cl_int* status) {
  if (!parent || parent->is_image() || parent->parent.get()) return not_made(CL_INVALID_MEM_OBJECT, status);
  if (type != CL_BUFFER_CREATE_TYPE_REGION || !info) return not_made(CL_INVALID_VALUE, status);
  const auto [offset, size] = *static_cast<const cl_buffer_region*>(info);
  if (size == 0) return not_made(CL_INVALID_BUFFER_SIZE, status);
  if (size > parent->size || offset > parent->size - size) return not_made(CL_INVALID_VALUE, status);
  if (offset % kSubBufferAlignment != 0) return not_made(CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
  return made(new _cl_mem{.context = parent->context,
                          .parent = parent,
                          .flags = flags | (flags & kAccessFlags ? parent->flags & ~kAccessFlags : parent->flags),
                          .offset = offset,
                          .size = size,
                          .device = parent->device.at(offset),
                          .host = parent->host.start ? parent->host.at(offset) : Grid(),
                          .maps_in_place = parent->maps_in_place},
              status);
}

// 0 for a format that is not supported.
size_t pixel_size(const cl_image_format& format) {
  const size_t channels = format.image_channel_order == CL_RGBA ? 4 : format.image_channel_order == CL_R ? 1 : 0;
  switch (format.image_channel_data_type) {
    case CL_UNSIGNED_INT8: return channels;
    case CL_UNSIGNED_INT32:
    case CL_SIGNED_INT32:
    case CL_FLOAT: return channels * 4;
    default: return 0;
  }
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format, const cl_image_desc* shape,
                    void* pointer, cl_int* status) {
  if (!context) return not_made(CL_INVALID_CONTEXT, status);
  const size_t pixel = format ? pixel_size(*format) : 0;
  if (pixel == 0) return not_made(CL_IMAGE_FORMAT_NOT_SUPPORTED, status);
  if (!shape || shape->image_type != CL_MEM_OBJECT_IMAGE2D || shape->buffer)
    return not_made(CL_INVALID_IMAGE_DESCRIPTOR, status);
  const size_t width = shape->image_width;
  const size_t height = shape->image_height;
  if (width == 0 || height == 0 || width > kLargestObject / pixel / height)
    return not_made(CL_INVALID_IMAGE_SIZE, status);
  if (!host_pointer_fits(flags, pointer)) return not_made(CL_INVALID_HOST_PTR, status);
  const Extent extent{width * pixel, height, 1};
  const Grid host = Grid::of(pointer, extent, shape->image_row_pitch);
  if (host.row_pitch < extent[0]) return not_made(CL_INVALID_IMAGE_DESCRIPTOR, status);
  cl_mem image = create(context, flags, host, extent);
  image->format = *format;
  image->pixel_size = pixel;
  image->width = width;
  image->height = height;
  return made(image, status);
}

cl_int get_info(cl_mem object, cl_mem_info name, size_t room, void* value, size_t* size_ret) {
  if (!object) return CL_INVALID_MEM_OBJECT;
  const Answer answer{room, value, size_ret};
  const std::lock_guard lock(object->mutex);
  switch (name) {
    case CL_MEM_TYPE: return answer.of<cl_uint>(object->is_image() ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS: return answer.of(object->flags);
    case CL_MEM_SIZE: return answer.of(object->size);
    case CL_MEM_HOST_PTR: return answer.of(object->host.start);
    case CL_MEM_MAP_COUNT: return answer.of(static_cast<cl_uint>(object->mappings.size()));
    case CL_MEM_REFERENCE_COUNT: return answer.of(object->references.load());
    case CL_MEM_CONTEXT: return answer.of(object->context.get());
    case CL_MEM_ASSOCIATED_MEMOBJECT: return answer.of(object->parent.get());
    case CL_MEM_OFFSET: return answer.of(object->offset);
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_image_info(cl_mem image, cl_image_info name, size_t room, void* value, size_t* size_ret) {
  if (!image || !image->is_image()) return CL_INVALID_MEM_OBJECT;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_IMAGE_FORMAT: return answer.of(image->format);
    case CL_IMAGE_ELEMENT_SIZE: return answer.of(image->pixel_size);
    case CL_IMAGE_ROW_PITCH: return answer.of(image->size / image->height);
    case CL_IMAGE_WIDTH: return answer.of(image->width);
    case CL_IMAGE_HEIGHT: return answer.of(image->height);
    case CL_IMAGE_SLICE_PITCH:
    case CL_IMAGE_DEPTH:
    case CL_IMAGE_ARRAY_SIZE: return answer.of<size_t>(0);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return answer.of<cl_uint>(0);
    case CL_IMAGE_BUFFER: return answer.of<cl_mem>(nullptr);
    default: return CL_INVALID_VALUE;
  }
}

cl_int set_destructor(cl_mem object, void (*notify)(cl_mem, void*), void* data) {
  if (!object) return CL_INVALID_MEM_OBJECT;
  if (!notify) return CL_INVALID_VALUE;
  const std::lock_guard lock(object->mutex);
  object->destructors.emplace_back([=] { notify(object, data); });
  return CL_SUCCESS;
}

}  // namespace

std::shared_ptr<Byte> allocate(size_t size) {
  static constexpr std::align_val_t kPage{4096};
  constexpr int kGarbage = 0xa5;
  void* const bytes = std::memset(operator new(size, kPage), kGarbage, size);
  return {static_cast<Byte*>(bytes), [](Byte* old) { operator delete(old, kPage); }};
}

void add_memory_objects(cl_icd_dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clCreateImage = create_image;
  table.clGetMemObjectInfo = get_info;
  table.clGetImageInfo = get_image_info;
  table.clSetMemObjectDestructorCallback = set_destructor;
  table.clRetainMemObject = retain<_cl_mem, CL_INVALID_MEM_OBJECT>;
  table.clReleaseMemObject = release<_cl_mem, CL_INVALID_MEM_OBJECT>;
}

}  // namespace fake
