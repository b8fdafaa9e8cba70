#include "layer/calls/maps.h"

#include "layer/calls/intercepts.h"
#include "layer/command/enqueue.h"
#include "layer/driver/image_formats.h"
#include "layer/driver/pitch.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using model::Certainty;
using std::size_t;

// Tells the model where the driver has put the map, and returns where the program gets it.
void* hand_out(const Enqueue& enqueue, void* pointer, const std::optional<model::ImageLayout>& layout) {
  model::Command& command = *enqueue.command();
  const model::MapPtr& map = command.map;
  if (!map) return pointer;
  const auto address = address_of(pointer);
  map->image = layout;
  map->host = layout ? layout->footprint(address) : Range::of(address, map->bytes.size());
  checker().watcher.mapped(command, enqueue.traits());
  checker().model.forget_freed_svm(map->host.bounds());
  return reinterpret_cast<void*>(map->host.start());
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint count, const cl_event* waits, cl_event* done, cl_int* status) {
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::map, blocking);
  void* pointer = nullptr;
  const cl_int result = enqueue.run(
      [&](Request& request) {
        request.buffer(buffer, offset, size, Use::read);
        describe_map(request, flags);
      },
      [&](Events e) {
        cl_int code = CL_SUCCESS;
        pointer =
            driver().clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, e.count, e.waits, e.done, &code);
        return code;
      },
      [&](Findings&) { pointer = hand_out(enqueue, pointer, std::nullopt); });
  set_status(status, result);
  return pointer;
}

// Empty if the driver has left a pitch unset that the region needs.
std::optional<model::ImageLayout> layout_of_map(const model::MemObject& image, Extent region, const Pitch& row,
                                                const Pitch& slice) {
  const model::ImageLayout& own = *image.image;
  if (has_needed_pitches(own, region, row, slice))
    return own.on_host(region, row.or_zero(), is_flat_image(image.type) ? 0 : slice.or_zero());
  if (image.storage->host == 0) return std::nullopt;
  return own.on_host(region, own.row_pitch, own.layers_are_rows ? 0 : own.slice_pitch);
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t* origin,
                const size_t* region, size_t* row_pitch, size_t* slice_pitch, cl_uint count, const cl_event* waits,
                cl_event* done, cl_int* status) {
  const Triple corner = triple(origin);
  const Triple size = triple(region);
  Pitch row(row_pitch);
  Pitch slice(slice_pitch);
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::map, blocking);
  const model::MapPtr& map = enqueue.command()->map;
  void* pointer = nullptr;
  const cl_int result = enqueue.run(
      [&](Request& request) {
        request.image(image, corner, size, Use::read);
        describe_map(request, flags);
        request.forbid(!row_pitch || (map && !slice_pitch && !is_flat_image(map->object->type)),
                       clause::kNoPlaceForPitch);
      },
      [&](Events e) {
        cl_int code = CL_SUCCESS;
        if (map) row.prepare_for(map->object->type);
        pointer = driver().clEnqueueMapImage(queue, image, blocking, flags, origin, region, row.for_driver(),
                                             slice.for_driver(), e.count, e.waits, e.done, &code);
        return code;
      },
      [&](Findings&) {
        if (!size) return;
        if (const auto layout = map ? layout_of_map(*map->object, *size, row, slice) : std::nullopt) {
          pointer = hand_out(enqueue, pointer, layout);
          return;
        }
        if (map) map->host = Range::of(pointer, (*size)[0] * map->object->image->pixel_size);
        exceeded(Budget::unknown_layout);
        checker().watcher.maps().mapped_in_place(
            most_of_an_image(pointer, {corner, size, row.or_zero(), slice.or_zero()}));
      });
  row.pass_on();
  slice.pass_on();
  set_status(status, result);
  return pointer;
}

cl_int unmap(cl_command_queue queue, cl_mem object, void* pointer, cl_uint count, const cl_event* waits,
             cl_event* done) {
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::unmap);
  return enqueue.run([&](Request& request) { describe_unmap(request, request.object(object), pointer); },
                     [&](Events e) {
                       return driver().clEnqueueUnmapMemObject(queue, object, enqueue.for_driver(pointer), e.count,
                                                               e.waits, e.done);
                     },
                     [&](Findings&) {
                       if (!enqueue.command()->map) checker().watcher.maps().unmapped_in_place(address_of(pointer));
                     });
}

}  // namespace

void describe_map(Request& request, cl_map_flags flags) {
  request.forbid(flags > CL_MAP_WRITE_INVALIDATE_REGION, clause::kMapFlags);
  if (request.command.accesses.empty()) return;
  model::Access& access = request.command.accesses[0];
  request.forbid((flags & CL_MAP_READ) && !access.object->host_reads, clause::kHostMayNotRead);
  request.forbid((flags & ~CL_MAP_READ) && !access.object->host_writes, clause::kHostMayNotWrite);
  const auto map = request.command.map = std::make_shared<model::Map>();
  map->object = access.object;
  map->bytes = access.bytes;
  map->writable = flags != CL_MAP_READ;
  map->flags = flags;
  if (flags & CL_MAP_WRITE_INVALIDATE_REGION) access.reads = Certainty::no;
  if (map->writable) access.writes = Certainty::certain;
}

void describe_unmap(Request& request, const model::ObjectPtr& object, const void* pointer) {
  if (object && !object->undescribed.empty()) request.command.undescribed.push_back(object->undescribed);
  if (!object || object->opaque) return;
  const auto address = address_of(pointer);
  rules::check_unmap_pointer(*object, address, request.model, request.command.origin, request.out);
  model::MapPtr map = request.model.live_map(address, [&](const model::Map& live) { return live.object == object; });
  // Some drivers take a parent for its sub-buffer, and the program should fare as it would without clsan.
  if (!map)
    map = request.model.live_map(address,
                                 [&](const model::Map& live) { return live.object->storage == object->storage; });
  if (!map) return;
  request.command.map = map;
  request.command.accesses.push_back(
      {{map->bytes, Certainty::no, map->writable ? Certainty::certain : Certainty::no}, map->object});
}

void intercept_maps(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueMapImage = map_image;
  table.clEnqueueUnmapMemObject = unmap;
}

}  // namespace clsan::layer
