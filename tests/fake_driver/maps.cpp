// Maps and unmaps. The pointer is given at the call, and the data moves when the command runs.
#include <algorithm>

#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/regions.h"
#include "tests/fake_driver/scheduler.h"

namespace fake {
namespace {

using std::size_t;

// Staged images get gaps between their rows, so that code which ignores the pitch goes wrong.
constexpr size_t kRowPadding = 16;

Mapping place_mapping(const Region& region, size_t x, size_t y, bool writable) {
  const _cl_mem& object = *region.object.get();
  Mapping mapping{.device = region.device, .host = region.device, .extent = region.extent, .writable = writable};
  if (object.host.start) {
    mapping.host = object.host.at(x, y);
  } else if (!object.maps_in_place) {
    const size_t row_pitch = region.extent[0] + (object.is_image() ? kRowPadding : 0);
    mapping.staging = allocate(row_pitch * region.extent[1]);
    mapping.host = Grid::of(mapping.staging.get(), region.extent, row_pitch);
  }
  return mapping;
}

Grid map(const Place& place, cl_command_type type, bool blocking, cl_map_flags flags, const Region& region, size_t x,
         size_t y, cl_int* status) {
  const bool invalidates = flags & CL_MAP_WRITE_INVALIDATE_REGION;
  if (invalidates && flags != CL_MAP_WRITE_INVALIDATE_REGION) return {not_made(CL_INVALID_VALUE, status)};
  const Mapping mapping = place_mapping(region, x, y, flags != CL_MAP_READ);
  const auto work = [mapping, invalidates, held = region.object] {
    if (!invalidates) copy(mapping.device, mapping.host, mapping.extent);
  };
  if (const cl_int error = enqueue(place, {type, work, blocking, mapping.host.bounds(mapping.extent)}))
    return {not_made(error, status)};
  const std::lock_guard lock(region.object->mutex);
  region.object->mappings.push_back(mapping);
  return *made(&mapping.host, status);
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint count, const cl_event* waits, cl_event* done, cl_int* status) {
  const Region region = buffer_range(buffer, offset, size);
  if (region.status) return not_made(region.status, status);
  return map({queue, count, waits, done}, CL_COMMAND_MAP_BUFFER, blocking, flags, region, offset, 0, status).start;
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t* origin,
                const size_t* pixels, size_t* row_pitch, size_t* slice_pitch, cl_uint count, const cl_event* waits,
                cl_event* done, cl_int* status) {
  const Region region = image_rect(image, origin, pixels);
  if (region.status) return not_made(region.status, status);
  if (!row_pitch) return not_made(CL_INVALID_VALUE, status);
  const Grid host = map({queue, count, waits, done}, CL_COMMAND_MAP_IMAGE, blocking, flags, region,
                        origin[0] * image->pixel_size, origin[1], status);
  *row_pitch = host.row_pitch;
  if (slice_pitch) *slice_pitch = 0;
  return host.start;
}

cl_int unmap(cl_command_queue queue, cl_mem object, void* pointer, cl_uint count, const cl_event* waits,
             cl_event* done) {
  if (!object) return CL_INVALID_MEM_OBJECT;
  const Place place{queue, count, waits, done};
  if (const cl_int status = place.check()) return status;
  std::unique_lock lock(object->mutex);
  const auto found = std::ranges::find(object->mappings, pointer, [](const Mapping& m) { return m.host.start; });
  if (found == object->mappings.end()) return CL_INVALID_VALUE;
  const auto work = [mapping = *found, held = Ref(object)] {
    if (mapping.writable) copy(mapping.host, mapping.device, mapping.extent);
  };
  object->mappings.erase(found);
  lock.unlock();
  return enqueue(place, {CL_COMMAND_UNMAP_MEM_OBJECT, work});
}

}  // namespace

void add_maps(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueMapImage = map_image;
  table.clEnqueueUnmapMemObject = unmap;
}

}  // namespace fake
