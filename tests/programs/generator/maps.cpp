// Maps and unmaps. Between the two, the model keeps the bytes with the mapped area.
#include <algorithm>

#include "generator/program.h"

std::vector<Area*> Program::maps_of(const Storage& storage) const {
  std::vector<Area*> found;
  std::ranges::copy_if(areas_, std::back_inserter(found),
                       [&](const Area* area) { return area->mapped && area->mapped->storage == &storage; });
  return found;
}

void Program::map_something() {
  constexpr cl_map_flags kFlags[] = {CL_MAP_READ, CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                     CL_MAP_WRITE_INVALIDATE_REGION};
  const cl_map_flags flags = dice_.pick(kFlags);
  Object& object = *dice_.pick(objects_);
  const size_t size = object.size();
  const Footprint bytes = object.is_image() ? some_pixels(object, size) : some_range(dice_.length(size), size);
  const Footprint in_storage = bytes.moved_by(object.extent.start);
  for (const Area* live : maps_of(*object.storage)) {
    // Two maps that start at one byte may get one pointer, and then an unmap could mean either.
    if (!cl_.has(Feature::several_maps) || live->mapped_bytes.start == in_storage.start) return;
    if (flags == CL_MAP_READ && !live->writable) continue;
    if (live->mapped == &object ? live->mapped_bytes.overlaps(in_storage) : live->mapped->shares_bytes_with(object))
      return;
  }
  Area& area = map(object, bytes, flags, dice_.one_in(3));
  if (flags != CL_MAP_WRITE_INVALIDATE_REGION) return;
  for (size_t row = 0; row < bytes.row_count(); ++row) touch({&area, area.usable.row(row), bytes.width()}, true);
}

Area& Program::map(Object& object, const Footprint& bytes, cl_map_flags flags, bool blocking) {
  Area& area = all_areas_.emplace_back();
  area.name = "map " + std::to_string(all_areas_.size());
  area.on_host = true;
  area.writable = flags != CL_MAP_READ;
  area.mapped = &object;
  const Access access = object.access(bytes, area.writable);
  area.mapped_bytes = access.bytes;
  size_t row_pitch = bytes.width();
  const auto call = [&](const Call& c) {
    cl_int status = CL_SUCCESS;
    area.real = static_cast<Byte*>(object.is_image()
                                       ? clEnqueueMapImage(c.queue, object.handle, c.blocking, flags,
                                                           pixel_origin(bytes).data(), in_pixels(bytes.extent).data(),
                                                           &row_pitch, nullptr, c.count, c.waits, c.done, &status)
                                       : clEnqueueMapBuffer(c.queue, object.handle, c.blocking, flags, bytes.start,
                                                            bytes.width(), c.count, c.waits, c.done, &status));
    return status;
  };
  const std::string name = area.name + " with flags " + std::to_string(flags);
  const NodeId node = schedule_->enqueue({.name = name, .accesses = {access}, .call = call, .blocking = blocking});

  if (const Storage& storage = *object.storage; storage.host) {
    const Triple origin = object.is_image() ? pixel_origin(bytes) : Triple{};
    const size_t offset =
        object.is_image() ? origin[1] * storage.host_row_pitch + origin[0] * kPixel : access.bytes.start;
    if (area.real != storage.host + offset) report::fail(area.name + " is not at its place in the host pointer");
  }
  area.usable = Footprint::rows(0, bytes.width(), bytes.row_count(), row_pitch);
  area.expected.resize(area.usable.end());
  const Access arrival{&area, area.usable, true};
  copy_in_model(access, arrival);
  area.uses.push_back({node, arrival, false});
  areas_.push_back(&area);
  return area;
}

// The unmap goes behind the transfers and native kernels that use the pointer, often with no wait on the host.
void Program::unmap(Area& area) {
  std::erase(areas_, &area);
  const Access departure{&area, area.usable, true};
  if (dice_.one_in(3)) check_all_of(area);
  // A map that nothing could have used before its unmap is legal, but deserves a warning.
  const bool may_be_pending = area.transfers > 0 && cl_.has(Feature::early_unmaps);
  if (const NodeId map = area.uses.front().node; !may_be_pending && !schedule_->host_has_seen(map))
    schedule_->await(map);
  const Object& object = *area.mapped;
  const Access access{object.storage, area.mapped_bytes, area.writable, object.extent};
  const auto call = [&](const Call& c) {
    return clEnqueueUnmapMemObject(c.queue, object.handle, area.real, c.count, c.waits, c.done);
  };
  schedule_->enqueue({"unmap", {access, departure}, call});
  if (area.writable) copy_in_model(departure, access);
}
