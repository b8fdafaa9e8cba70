// Reads and writes: of ranges, rects and images, and in place.
#include <algorithm>

#include "generator/program.h"

namespace {

Command transfer(const std::string& shape, const Access& device, const Access& host, bool blocking,
                 std::function<cl_int(const Call&)> call) {
  const bool to_host = host.writes;
  const auto effect = [=] {
    copy_in_model(to_host ? device : host, to_host ? host : device);
    ++static_cast<Area*>(host.memory)->transfers;
  };
  return {(to_host ? "read " : "write ") + shape, {device, host}, std::move(call), effect, true, blocking, !to_host};
}

auto range_call(bool to_host, cl_mem buffer, size_t offset, size_t size, Byte* pointer) {
  return [=](const Call& c) {
    return to_host ? clEnqueueReadBuffer(c.queue, buffer, c.blocking, offset, size, pointer, c.count, c.waits, c.done)
                   : clEnqueueWriteBuffer(c.queue, buffer, c.blocking, offset, size, pointer, c.count, c.waits, c.done);
  };
}

}  // namespace

std::optional<Command> Program::some_transfer(bool to_host) {
  Object* const object = some_usable_object(Kind::any, !to_host);
  Window window = some_window(to_host);
  if (!object || (window.area->mapped && window.area->mapped->storage == object->storage)) return std::nullopt;
  if (!object->is_image()) {
    if (dice_.one_in(4) && cl_.has(Feature::rects)) return rect_transfer(to_host, *object, window);
    window = some_part(window, object->size());
    return range_transfer(to_host, *object, dice_.offset(object->size() - window.size), window);
  }
  // Pixels must be aligned. Where a map lies is up to the driver, and must not change the rest of the program.
  const size_t skipped = -reinterpret_cast<std::uintptr_t>(window.area->real + window.start) % kPixel;
  const size_t lost = window.area->mapped ? kPixel - 1 : skipped;
  if (window.size < lost + kPixel) return std::nullopt;
  const Footprint pixels = some_pixels(*object, window.size - lost);
  const Footprint rows = some_rows(pixels.extent, window.size - lost, kPixel);
  return image_transfer(to_host, *object, pixels, *window.area, rows.moved_by(window.start + skipped));
}

Command Program::range_transfer(bool to_host, Object& buffer, size_t offset, const Window& window) {
  return transfer("range", buffer.access(Footprint::range(offset, window.size), !to_host), window.access(to_host),
                  dice_.one_in(4),
                  range_call(to_host, buffer.handle, offset, window.size, window.area->real + window.start));
}

Command Program::rect_transfer(bool to_host, Object& buffer, const Window& window) {
  const Triple extent = some_extent(std::min(buffer.size(), window.size));
  const Footprint device = some_rows(extent, buffer.size());
  const Footprint host = some_rows(extent, window.size);
  const auto call = [=, handle = buffer.handle, pointer = window.area->real + window.start](const Call& c) {
    const auto with = [&](auto function) {
      return function(c.queue, handle, c.blocking, device.origin().data(), host.origin().data(), extent.data(),
                      device.row_pitch, device.slice_pitch, host.row_pitch, host.slice_pitch, pointer, c.count, c.waits,
                      c.done);
    };
    return to_host ? with(clEnqueueReadBufferRect) : with(clEnqueueWriteBufferRect);
  };
  return transfer("rect", buffer.access(device, !to_host), {window.area, host.moved_by(window.start), to_host},
                  dice_.one_in(4), call);
}

Command Program::image_transfer(bool to_host, Object& image, const Footprint& pixels, Area& area,
                                const Footprint& rows) {
  const size_t row_pitch = rows.row_pitch == rows.width() ? 0 : rows.row_pitch;
  const auto call = [=, handle = image.handle, pointer = area.real + rows.start](const Call& c) {
    const auto with = [&](auto function) {
      return function(c.queue, handle, c.blocking, pixel_origin(pixels).data(), in_pixels(pixels.extent).data(),
                      row_pitch, 0, pointer, c.count, c.waits, c.done);
    };
    return to_host ? with(clEnqueueReadImage) : with(clEnqueueWriteImage);
  };
  return transfer("image", image.access(pixels, !to_host), {&area, rows, to_host}, dice_.one_in(4), call);
}

// Nothing else may use any relative of the buffer meanwhile, not even to read, so both directions count as writing.
void Program::transfer_in_place() {
  Object* const buffer = some_object(Kind::buffer);
  if (!buffer || !buffer->storage->host || !maps_of(*buffer->storage).empty()) return;
  Storage& storage = *buffer->storage;
  const bool to_host = dice_.one_in(2);
  const Footprint bytes = some_range(dice_.length(buffer->size()), buffer->size());
  Access access = buffer->access(bytes, true);
  access.claimed = Footprint::range(0, storage.expected.size());
  if (!to_host) {
    schedule_->await(access);
    const Touch store = Touch::plan(access, dice_);
    report::trace(store.text() + ", at the host pointer");
    store.run(storage.host);
  }
  const NodeId node = schedule_->enqueue(
      {.name = to_host ? "read in place" : "write in place",
       .accesses = {access},
       .call = range_call(to_host, buffer->handle, bytes.start, bytes.width(), storage.host + access.bytes.start),
       .blocking = dice_.one_in(4),
       .is_write = !to_host});
  if (!to_host) return;
  storage.read_in_place = node;
  if (dice_.one_in(2)) load_in_place(storage);
}

// The host pointer shows what an in-place read brought, until a command writes or maps the object.
void Program::load_in_place(Storage& storage) {
  const auto outdates = [](const Use& use) { return use.access.writes || !use.exact; };
  const auto last = std::find_if(storage.uses.rbegin(), storage.uses.rend(), outdates);
  if (last == storage.uses.rend() || last->node != storage.read_in_place) return;
  const Access access{&storage, last->access.bytes, false};
  schedule_->await(access);
  const Touch load = Touch::plan(access, dice_);
  report::trace(load.text() + ", at the host pointer");
  load.run(storage.host);
}
