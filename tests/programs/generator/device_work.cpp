// Fills, copies, kernels and native kernels.
#include <algorithm>
#include <span>

#include "generator/program.h"

namespace {

template <typename... Arguments>
auto launch(cl_kernel kernel, Arguments... arguments) {
  return [=](const Call& c) {
    cl_uint index = 0;
    (CHECK_CL(clSetKernelArg(kernel, index++, sizeof arguments, &arguments)), ...);
    return clEnqueueNDRangeKernel(c.queue, kernel, 1, nullptr, &Device::kWorkItems, &Device::kWorkItems, c.count,
                                  c.waits, c.done);
  };
}

cl_uint as_uint(size_t number) { return static_cast<cl_uint>(number); }

cl_int enqueue_copy(const Call& c, const Object& from, const Footprint& source, const Object& to,
                    const Footprint& target) {
  const Triple pixels = in_pixels(source.extent);
  if (from.is_image() && to.is_image()) {
    return clEnqueueCopyImage(c.queue, from.handle, to.handle, pixel_origin(source).data(), pixel_origin(target).data(),
                              pixels.data(), c.count, c.waits, c.done);
  }
  if (from.is_image()) {
    return clEnqueueCopyImageToBuffer(c.queue, from.handle, to.handle, pixel_origin(source).data(), pixels.data(),
                                      target.start, c.count, c.waits, c.done);
  }
  if (to.is_image()) {
    return clEnqueueCopyBufferToImage(c.queue, from.handle, to.handle, source.start, pixel_origin(target).data(),
                                      pixels.data(), c.count, c.waits, c.done);
  }
  if (source.row_count() == 1) {
    return clEnqueueCopyBuffer(c.queue, from.handle, to.handle, source.start, target.start, source.width(), c.count,
                               c.waits, c.done);
  }
  return clEnqueueCopyBufferRect(c.queue, from.handle, to.handle, source.origin().data(), target.origin().data(),
                                 source.extent.data(), source.row_pitch, source.slice_pitch, target.row_pitch,
                                 target.slice_pitch, c.count, c.waits, c.done);
}

struct NativeArguments {
  Touch* touch;
  void* memory;  // a host pointer, or a handle that the driver replaces with one

  static void run(void* block) {
    NativeArguments arguments;
    std::memcpy(&arguments, block, sizeof arguments);
    std::unique_ptr<Touch>(arguments.touch)->run(static_cast<Byte*>(arguments.memory));
  }
};

}  // namespace

std::optional<Command> Program::some_fill() {
  Object* const object = some_usable_object(Kind::any, true);
  if (!object || (object->is_sub_buffer && !cl_.has(Feature::sub_buffer_fills))) return std::nullopt;
  const size_t size = object->size();
  return fill(*object, object->is_image() ? some_pixels(*object, size) : some_range(dice_.length(size), size));
}

Command Program::fill(Object& object, const Footprint& bytes) {
  size_t pattern_size = object.is_image() ? kPixel : 1 << dice_.below(8);
  while (bytes.start % pattern_size != 0 || bytes.width() % pattern_size != 0) pattern_size /= 2;
  const Bytes pattern = dice_.bytes(pattern_size);
  const Access target = object.access(bytes, true);
  const auto call = [=](const Call& c) {
    if (!object.is_image()) {
      return clEnqueueFillBuffer(c.queue, object.handle, pattern.data(), pattern.size(), bytes.start, bytes.width(),
                                 c.count, c.waits, c.done);
    }
    const cl_uint4 colour{{pattern[0], pattern[1], pattern[2], pattern[3]}};
    return clEnqueueFillImage(c.queue, object.handle, &colour, pixel_origin(bytes).data(),
                              in_pixels(bytes.extent).data(), c.count, c.waits, c.done);
  };
  const auto effect = [=] {
    for (size_t row = 0; row < target.bytes.row_count(); ++row) {
      Byte* const expected = &target.memory->expected[target.bytes.row(row)];
      for (size_t at = 0; at < bytes.width(); ++at) expected[at] = pattern[at & (pattern_size - 1)];
    }
  };
  return {"fill", {target}, call, effect, true};
}

std::optional<Command> Program::some_copy() {
  const Object* const from = some_usable_object(Kind::any, false);
  const Object* const to = some_usable_object(Kind::any, true);
  if (!from || !to || (from != to && from->shares_bytes_with(*to))) return std::nullopt;
  const size_t capacity = std::min(from->size(), to->size());
  const bool rows_allowed = cl_.has(Feature::sub_buffers_anywhere) || !(from->is_sub_buffer || to->is_sub_buffer);
  Footprint source;
  Footprint target;
  if (from->is_image() || to->is_image()) {
    if (capacity < kPixel || !rows_allowed) return std::nullopt;
    Triple extent = some_pixels(from->is_image() ? *from : *to, capacity).extent;
    if (to->is_image()) extent = {std::min(extent[0], to->row_pitch()), std::min(extent[1], to->rows), 1};
    const auto place_in = [&](const Object& object) {
      if (object.is_image()) return some_pixels(object, extent);
      const size_t start = dice_.offset((object.size() - extent[0] * extent[1]) / kPixel) * kPixel;
      return Footprint::rows(start, extent[0], extent[1], extent[0]);
    };
    source = place_in(*from);
    target = place_in(*to);
  } else if (from->storage != to->storage && dice_.one_in(3) && cl_.has(Feature::rects) && rows_allowed) {
    const Triple extent = some_extent(capacity);
    source = some_rows(extent, from->size());
    target = some_rows(extent, to->size());
  } else {
    source = some_range(dice_.length(capacity), from->size());
    target = some_range(source.width(), to->size());
  }
  if (from == to && source.overlaps(target)) return std::nullopt;
  const Access reads = from->access(source, false);
  const Access writes = to->access(target, true);
  return Command{"copy",
                 {reads, writes},
                 [=](const Call& c) { return enqueue_copy(c, *from, source, *to, target); },
                 [=] { copy_in_model(reads, writes); },
                 true};
}

std::optional<Command> Program::some_kernel() {
  const Object* const from = some_usable_object(Kind::buffer, false);
  const Object* const to = some_usable_object(Kind::buffer, true);
  if (!to) return std::nullopt;
  const bool has_input = from && from->storage != to->storage;
  const size_t size = dice_.length(has_input ? std::min(from->size(), to->size()) : to->size());
  const Footprint target = some_range(size, to->size());
  const Access writes = to->access(target, true);
  const std::span<Byte> expected(&to->storage->expected[writes.bytes.start], size);
  if (!has_input) {
    const size_t amount = dice_.between(1, 255);
    const auto effect = [=] {
      for (Byte& byte : expected) byte += amount;
    };
    return Command{"kernel add_to_bytes",
                   {writes},
                   launch(add_to_bytes_, to->handle, as_uint(target.start), as_uint(size), as_uint(amount)),
                   effect};
  }
  const Footprint source = some_range(size, from->size());
  const Access reads = from->access(source, false);
  const auto effect = [=] {
    const Byte* input = &from->storage->expected[reads.bytes.start];
    for (Byte& byte : expected) byte ^= *input++;
  };
  return Command{
      "kernel xor_bytes",
      {reads, writes},
      launch(xor_bytes_, from->handle, to->handle, as_uint(source.start), as_uint(target.start), as_uint(size)),
      effect};
}

// It loads or stores at its place in the queue: in a block, through a map, or in a buffer that it is given.
std::optional<Command> Program::some_native_kernel() {
  if (!cl_.has(Feature::native_kernels) || schedule_->calm()) return std::nullopt;
  const bool store = dice_.one_in(2);
  const Window window = some_part(some_window(store));
  Access access = window.access(store);
  NativeArguments arguments{nullptr, window.area->real};
  const Object* buffer = dice_.one_in(4) ? some_usable_object(Kind::buffer, true) : nullptr;
  const auto is_relative = [&](const Object* other) { return other != buffer && other->storage == buffer->storage; };
  if (buffer && !cl_.has(Feature::sub_buffers_anywhere) && std::ranges::any_of(objects_, is_relative)) buffer = nullptr;
  if (buffer) {
    access = buffer->access(some_range(dice_.length(buffer->size()), buffer->size()), store);
    arguments.memory = buffer->handle;
  }
  const auto call = [=, this](const Call& c) mutable {
    arguments.touch = new Touch(Touch::plan(access, dice_));
    if (buffer) arguments.touch->offset -= buffer->extent.start;
    const void* place = &arguments.memory;
    return clEnqueueNativeKernel(c.queue, NativeArguments::run, &arguments, sizeof arguments, buffer ? 1 : 0,
                                 buffer ? &buffer->handle : nullptr, buffer ? &place : nullptr, c.count, c.waits,
                                 c.done);
  };
  // The driver cannot tell that a buffer is only read.
  access.writes |= buffer != nullptr;
  return Command{"native kernel", {access}, call};
}
