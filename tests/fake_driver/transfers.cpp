// Reads, writes, copies and fills.
#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/regions.h"
#include "tests/fake_driver/scheduler.h"
#include "tests/fake_driver/script.h"

namespace fake {
namespace {

using std::size_t;

struct HostSide {
  const void* pointer;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
  const size_t* origin = nullptr;

  Grid grid(const Extent& extent) const {
    const Grid whole = Grid::of(pointer, extent, row_pitch, slice_pitch);
    return origin ? whole.at(origin[0], origin[1], origin[2]) : whole;
  }
};

cl_int to_host(const Place& place, cl_command_type type, bool blocking, const Region& from, const HostSide& host) {
  if (from.status) return from.status;
  if (!host.pointer) return CL_INVALID_VALUE;
  const Grid to = host.grid(from.extent);
  return enqueue(place, {type, [=] { copy(from.device, to, from.extent); }, blocking, to.bounds(from.extent)});
}

// Returning early is how OpenCL 1.x reads: a blocking write promises only that its source may be reused.
cl_int to_device(const Place& place, cl_command_type type, bool blocking, const Region& to, const HostSide& host) {
  if (const cl_int status = to.status ? to.status : place.check()) return status;
  if (!host.pointer) return CL_INVALID_VALUE;
  const Grid from = host.grid(to.extent);
  const bool in_place = from.start == to.device.start;
  if (!blocking || in_place || !settings().early_writes || may_change_before(place, from.bounds(to.extent)))
    return enqueue(place, {type, [=] { copy(from, to.device, to.extent); }, blocking});

  const auto kept = allocate(to.extent[0] * to.extent[1] * to.extent[2]);
  copy(from, Grid::of(kept.get(), to.extent), to.extent);
  const cl_int status = enqueue(place, {type, [=] { copy(Grid::of(kept.get(), to.extent), to.device, to.extent); }});
  flush(place.queue);
  return status;
}

cl_int copy(const Place& place, cl_command_type type, const Region& from, const Region& to) {
  if (from.status || to.status) return from.status ? from.status : to.status;
  if (from.extent != to.extent) return CL_IMAGE_FORMAT_MISMATCH;
  return enqueue(place, {type, [=] { copy(from.device, to.device, from.extent); }});
}

cl_int fill(const Place& place, cl_command_type type, const Region& to, const std::vector<Byte>& pattern) {
  const auto work = [=] {
    std::vector<Byte> row = pattern;
    row.resize(to.extent[0]);
    for (size_t filled = pattern.size(); filled < row.size(); filled *= 2)
      std::memcpy(&row[filled], row.data(), std::min(filled, row.size() - filled));
    copy(Grid{row.data()}, to.device, to.extent);
  };
  return enqueue(place, {type, work});
}

// The bytes of a buffer that hold the pixels of `image`, with no gaps.
Region packed(cl_mem buffer, size_t offset, const Region& image) {
  const Extent origin{offset, 0, 0};
  return image.status ? image : buffer_rect(buffer, origin.data(), image.extent.data());
}

template <auto move, cl_command_type type, class Pointer>
cl_int transfer_range(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                      Pointer pointer, cl_uint count, const cl_event* waits, cl_event* done) {
  return move({queue, count, waits, done}, type, blocking, buffer_range(buffer, offset, size), {pointer});
}

template <auto move, cl_command_type type, class Pointer>
cl_int transfer_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* origin,
                     const size_t* host_origin, const size_t* extent, size_t row_pitch, size_t slice_pitch,
                     size_t host_row_pitch, size_t host_slice_pitch, Pointer pointer, cl_uint count,
                     const cl_event* waits, cl_event* done) {
  return move({queue, count, waits, done}, type, blocking, buffer_rect(buffer, origin, extent, row_pitch, slice_pitch),
              {pointer, host_row_pitch, host_slice_pitch, host_origin});
}

template <auto move, cl_command_type type, class Pointer>
cl_int transfer_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t* origin,
                      const size_t* pixels, size_t row_pitch, size_t slice_pitch, Pointer pointer, cl_uint count,
                      const cl_event* waits, cl_event* done) {
  return move({queue, count, waits, done}, type, blocking, image_rect(image, origin, pixels),
              {pointer, row_pitch, slice_pitch});
}

cl_int copy_range(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size,
                  cl_uint count, const cl_event* waits, cl_event* done) {
  return copy({queue, count, waits, done}, CL_COMMAND_COPY_BUFFER, buffer_range(from, from_offset, size),
              buffer_range(to, to_offset, size));
}

cl_int copy_rect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t* from_origin, const size_t* to_origin,
                 const size_t* extent, size_t from_row_pitch, size_t from_slice_pitch, size_t to_row_pitch,
                 size_t to_slice_pitch, cl_uint count, const cl_event* waits, cl_event* done) {
  return copy({queue, count, waits, done}, CL_COMMAND_COPY_BUFFER_RECT,
              buffer_rect(from, from_origin, extent, from_row_pitch, from_slice_pitch),
              buffer_rect(to, to_origin, extent, to_row_pitch, to_slice_pitch));
}

cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t* from_origin, const size_t* to_origin,
                  const size_t* pixels, cl_uint count, const cl_event* waits, cl_event* done) {
  return copy({queue, count, waits, done}, CL_COMMAND_COPY_IMAGE, image_rect(from, from_origin, pixels),
              image_rect(to, to_origin, pixels));
}

cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t* origin,
                            const size_t* pixels, size_t offset, cl_uint count, const cl_event* waits, cl_event* done) {
  const Region from = image_rect(image, origin, pixels);
  return copy({queue, count, waits, done}, CL_COMMAND_COPY_IMAGE_TO_BUFFER, from, packed(buffer, offset, from));
}

cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset, const size_t* origin,
                            const size_t* pixels, cl_uint count, const cl_event* waits, cl_event* done) {
  const Region to = image_rect(image, origin, pixels);
  return copy({queue, count, waits, done}, CL_COMMAND_COPY_BUFFER_TO_IMAGE, packed(buffer, offset, to), to);
}

cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size, size_t offset,
                   size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  const Region to = buffer_range(buffer, offset, size);
  if (to.status) return to.status;
  if (!pattern || pattern_size == 0 || offset % pattern_size != 0 || size % pattern_size != 0) return CL_INVALID_VALUE;
  const auto* const bytes = static_cast<const Byte*>(pattern);
  return fill({queue, count, waits, done}, CL_COMMAND_FILL_BUFFER, to, {bytes, bytes + pattern_size});
}

cl_int fill_image(cl_command_queue queue, cl_mem image, const void* colour, const size_t* origin, const size_t* pixels,
                  cl_uint count, const cl_event* waits, cl_event* done) {
  const Region to = image_rect(image, origin, pixels);
  if (to.status) return to.status;
  if (!colour) return CL_INVALID_VALUE;
  std::vector<Byte> pixel(image->pixel_size);
  if (image->format.image_channel_data_type == CL_UNSIGNED_INT8) {
    for (size_t channel = 0; channel < pixel.size(); ++channel)
      pixel[channel] = std::min<cl_uint>(static_cast<const cl_uint*>(colour)[channel], CL_UCHAR_MAX);
  } else {
    std::memcpy(pixel.data(), colour, pixel.size());
  }
  return fill({queue, count, waits, done}, CL_COMMAND_FILL_IMAGE, to, pixel);
}

}  // namespace

void add_transfers(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = transfer_range<to_host, CL_COMMAND_READ_BUFFER>;
  table.clEnqueueWriteBuffer = transfer_range<to_device, CL_COMMAND_WRITE_BUFFER>;
  table.clEnqueueReadBufferRect = transfer_rect<to_host, CL_COMMAND_READ_BUFFER_RECT>;
  table.clEnqueueWriteBufferRect = transfer_rect<to_device, CL_COMMAND_WRITE_BUFFER_RECT>;
  table.clEnqueueReadImage = transfer_image<to_host, CL_COMMAND_READ_IMAGE>;
  table.clEnqueueWriteImage = transfer_image<to_device, CL_COMMAND_WRITE_IMAGE>;
  table.clEnqueueCopyBuffer = copy_range;
  table.clEnqueueCopyBufferRect = copy_rect;
  table.clEnqueueCopyImage = copy_image;
  table.clEnqueueCopyImageToBuffer = copy_image_to_buffer;
  table.clEnqueueCopyBufferToImage = copy_buffer_to_image;
  table.clEnqueueFillBuffer = fill_buffer;
  table.clEnqueueFillImage = fill_image;
}

}  // namespace fake
