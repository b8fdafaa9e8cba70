// Reads, writes, copies and fills.
#include "layer/calls/device_copies.h"
#include "layer/calls/intercepts.h"
#include "layer/command/enqueue.h"

namespace clsan::layer {
namespace {

using std::size_t;

// `Data` is void for a read and const void for a write.
template <class Data>
constexpr Use kObjectUse = std::is_const_v<Data> ? Use::write : Use::read;
template <class Data>
constexpr Use kHostUse = std::is_const_v<Data> ? Use::read : Use::write;

template <auto function, class Data>
cl_int transfer_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, Data* data,
                       cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::transfer, blocking);
  return enqueue.run(
      [&](Request& request) {
        request.buffer(buffer, offset, size, kObjectUse<Data>);
        request.host(data, size, kHostUse<Data>);
      },
      [&](Events e) {
        return (driver().*function)(queue, buffer, blocking, offset, size, enqueue.for_driver(data), e.count, e.waits,
                                    e.done);
      });
}

template <auto function, class Data>
cl_int transfer_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* origin,
                     const size_t* host_origin, const size_t* region, size_t row, size_t slice, size_t host_row,
                     size_t host_slice, Data* data, cl_uint count, const cl_event* waits, cl_event* done) {
  const Rect in_buffer{triple(origin), triple(region), row, slice};
  const Rect on_host{triple(host_origin), triple(region), host_row, host_slice};
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::transfer, blocking);
  return enqueue.run(
      [&](Request& request) {
        request.rect(buffer, in_buffer, kObjectUse<Data>);
        request.host(data, on_host, kHostUse<Data>);
      },
      [&](Events e) {
        return (driver().*function)(queue, buffer, blocking, origin, host_origin, region, row, slice, host_row,
                                    host_slice, enqueue.for_driver(data), e.count, e.waits, e.done);
      });
}

template <auto function, class Data>
cl_int transfer_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t* origin,
                      const size_t* region, size_t row, size_t slice, Data* data, cl_uint count, const cl_event* waits,
                      cl_event* done) {
  const Rect rect{triple(origin), triple(region), row, slice};
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::transfer, blocking);
  return enqueue.run(
      [&](Request& request) {
        request.host_pixels(data, request.image(image, rect.origin, rect.region, kObjectUse<Data>), rect,
                            kHostUse<Data>);
      },
      [&](Events e) {
        return (driver().*function)(queue, image, blocking, origin, region, row, slice, enqueue.for_driver(data),
                                    e.count, e.waits, e.done);
      });
}

// A copy or fill, whose arguments between the queue and the events are those of its description.
template <auto function, auto description>
struct OnDevice;

template <auto function, class Describe, class... Args, Describe (*description)(Args...)>
struct OnDevice<function, description> {
  static cl_int enqueue(cl_command_queue queue, Args... args, cl_uint count, const cl_event* waits, cl_event* done) {
    return Enqueue(queue, {count, waits, done}).run(description(args...), [&](Events e) {
      return (driver().*function)(queue, args..., e.count, e.waits, e.done);
    });
  }
};

}  // namespace

void intercept_transfers(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clEnqueueReadBuffer = transfer_buffer<&Table::clEnqueueReadBuffer>;
  table.clEnqueueWriteBuffer = transfer_buffer<&Table::clEnqueueWriteBuffer>;
  table.clEnqueueReadBufferRect = transfer_rect<&Table::clEnqueueReadBufferRect>;
  table.clEnqueueWriteBufferRect = transfer_rect<&Table::clEnqueueWriteBufferRect>;
  table.clEnqueueReadImage = transfer_image<&Table::clEnqueueReadImage>;
  table.clEnqueueWriteImage = transfer_image<&Table::clEnqueueWriteImage>;
  table.clEnqueueCopyBuffer = OnDevice<&Table::clEnqueueCopyBuffer, describe::copy_buffer>::enqueue;
  table.clEnqueueCopyBufferRect = OnDevice<&Table::clEnqueueCopyBufferRect, describe::copy_rect>::enqueue;
  table.clEnqueueCopyImage = OnDevice<&Table::clEnqueueCopyImage, describe::copy_image>::enqueue;
  table.clEnqueueCopyImageToBuffer =
      OnDevice<&Table::clEnqueueCopyImageToBuffer, describe::copy_image_to_buffer>::enqueue;
  table.clEnqueueCopyBufferToImage =
      OnDevice<&Table::clEnqueueCopyBufferToImage, describe::copy_buffer_to_image>::enqueue;
  table.clEnqueueFillBuffer = OnDevice<&Table::clEnqueueFillBuffer, describe::fill_buffer>::enqueue;
  table.clEnqueueFillImage = OnDevice<&Table::clEnqueueFillImage, describe::fill_image>::enqueue;
}

}  // namespace clsan::layer
