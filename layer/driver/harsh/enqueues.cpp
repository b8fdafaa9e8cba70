// Transfers, and the commands that stay on the device or only order others.
#include <tuple>

#include "layer/driver/harsh/pitches.h"
#include "layer/driver/harsh/poison.h"

namespace clsan::layer::harsh {
namespace {

using model::Fence;
using std::size_t;

// `Data` is void for a read and const void for a write.
template <class Data>
void describe_host_side(Enqueue& enqueue, cl_bool blocking, const Footprint& bytes) {
  enqueue.host = {bytes.bounds()};
  enqueue.reaches_any_memory = bytes.empty();
  if (!std::is_const_v<Data> && !blocking) poison_destination(enqueue, bytes);
}

template <auto function, class Data>
cl_int transfer_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, Data* data,
                       cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, count, waits, done, blocking);
  describe_host_side<Data>(enqueue, blocking, Range::of(data, size));
  return enqueue.run(
      [&](auto... events) { return (driver().*function)(queue, buffer, CL_FALSE, offset, size, data, events...); });
}

template <auto function, class Data>
cl_int transfer_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* origin,
                     const size_t* host_origin, const size_t* region, size_t row, size_t slice, size_t host_row,
                     size_t host_slice, Data* data, cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, count, waits, done, blocking);
  if (host_origin && region) {
    const model::ImageLayout layout = one_row(1).on_host({region[0], region[1], region[2]}, host_row, host_slice);
    describe_host_side<Data>(
        enqueue, blocking,
        layout.footprint(address_of(data), {host_origin[0], host_origin[1], host_origin[2]}, layout.pixels));
  }
  return enqueue.run([&](auto... events) {
    return (driver().*function)(queue, buffer, CL_FALSE, origin, host_origin, region, row, slice, host_row, host_slice,
                                data, events...);
  });
}

template <auto function, class Data>
cl_int transfer_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t* origin,
                      const size_t* region, size_t row, size_t slice, Data* data, cl_uint count, const cl_event* waits,
                      cl_event* done) {
  Enqueue enqueue(queue, count, waits, done, blocking);
  const auto layout = region_of(image, region, row, slice);
  describe_host_side<Data>(enqueue, blocking, layout ? layout->footprint(address_of(data)) : Footprint());
  return enqueue.run([&](auto... events) {
    return (driver().*function)(queue, image, CL_FALSE, origin, region, row, slice, data, events...);
  });
}

// One whose last three arguments are the events, and whose others matter to the real driver alone.
template <auto function, Enqueue::Start start, class... Args>
cl_int plain(cl_command_queue queue, Args... args) {
  constexpr size_t kCount = sizeof...(Args) - 2;
  std::tuple all(queue, args...);
  auto events = std::tie(std::get<kCount>(all), std::get<kCount + 1>(all), std::get<kCount + 2>(all));
  Enqueue enqueue(queue, std::get<0>(events), std::get<1>(events), std::get<2>(events));
  enqueue.start = start;
  enqueue.may_be_held = start != Enqueue::Start::at_once;
  enqueue.may_wait_for_host = !enqueue.may_be_held;
  return enqueue.run([&](auto... given) {
    events = std::tuple(given...);
    return std::apply(driver().*function, all);
  });
}

template <auto function, Enqueue::Start start, class... Args>
void replace_plain_entry(Function<cl_int, cl_command_queue, Args...>& entry) {
  replace<plain<function, start, Args...>>(entry);
}

template <Enqueue::Start start, auto... functions>
void replace_plain(cl_icd_dispatch& table) {
  (replace_plain_entry<functions, start>(table.*functions), ...);
}

// A gate in an empty wait list would change what it follows. It has nothing to be late with anyway.
template <class Forward>
cl_int enqueue_fence(Enqueue enqueue, Fence fence, Forward forward) {
  enqueue.may_be_held = false;
  enqueue.fence = fence;
  return enqueue.run(forward);
}

cl_int marker_with_list(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return enqueue_fence({queue, count, waits, done}, count == 0 ? Fence::marker : Fence::none,
                       [&](auto... events) { return driver().clEnqueueMarkerWithWaitList(queue, events...); });
}

cl_int barrier_with_list(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return enqueue_fence({queue, count, waits, done}, count == 0 ? Fence::full_barrier : Fence::barrier,
                       [&](auto... events) { return driver().clEnqueueBarrierWithWaitList(queue, events...); });
}

cl_int marker(cl_command_queue queue, cl_event* done) {
  return enqueue_fence({queue, 0, nullptr, done}, Fence::marker, [&](cl_uint, const cl_event*, cl_event* made) {
    return driver().clEnqueueMarker(queue, done ? made : nullptr);
  });
}

cl_int barrier(cl_command_queue queue) {
  return enqueue_fence({queue, 0, nullptr, nullptr}, Fence::full_barrier,
                       [&](auto...) { return driver().clEnqueueBarrier(queue); });
}

cl_int wait_for_events(cl_command_queue queue, cl_uint count, const cl_event* waits) {
  return enqueue_fence({queue, count, waits, nullptr}, Fence::barrier,
                       [&](auto...) { return driver().clEnqueueWaitForEvents(queue, count, waits); });
}

}  // namespace

void replace_enqueues(cl_icd_dispatch& table) {
  using T = cl_icd_dispatch;
  replace<transfer_buffer<&T::clEnqueueReadBuffer, void>>(table.clEnqueueReadBuffer);
  replace<transfer_buffer<&T::clEnqueueWriteBuffer, const void>>(table.clEnqueueWriteBuffer);
  replace<transfer_rect<&T::clEnqueueReadBufferRect, void>>(table.clEnqueueReadBufferRect);
  replace<transfer_rect<&T::clEnqueueWriteBufferRect, const void>>(table.clEnqueueWriteBufferRect);
  replace<transfer_image<&T::clEnqueueReadImage, void>>(table.clEnqueueReadImage);
  replace<transfer_image<&T::clEnqueueWriteImage, const void>>(table.clEnqueueWriteImage);
  replace_plain<Enqueue::Start::when_observed, &T::clEnqueueCopyBuffer, &T::clEnqueueCopyBufferRect,
                &T::clEnqueueCopyImage, &T::clEnqueueCopyImageToBuffer, &T::clEnqueueCopyBufferToImage,
                &T::clEnqueueFillBuffer, &T::clEnqueueFillImage, &T::clEnqueueMigrateMemObjects>(table);
  // The other API may wait for these with no flush.
  replace_plain<Enqueue::Start::at_once, &T::clEnqueueAcquireGLObjects, &T::clEnqueueReleaseGLObjects,
                &T::clEnqueueAcquireEGLObjectsKHR, &T::clEnqueueReleaseEGLObjectsKHR>(table);
  replace<marker_with_list>(table.clEnqueueMarkerWithWaitList);
  replace<barrier_with_list>(table.clEnqueueBarrierWithWaitList);
  replace<marker>(table.clEnqueueMarker);
  replace<barrier>(table.clEnqueueBarrier);
  replace<wait_for_events>(table.clEnqueueWaitForEvents);
}

}  // namespace clsan::layer::harsh
