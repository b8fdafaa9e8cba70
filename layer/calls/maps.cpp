#include "layer/calls/maps.h"

#include "layer/calls/intercepts.h"
#include "layer/command/enqueue.h"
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

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t* origin,
                const size_t* region, size_t* row_pitch, size_t* slice_pitch, cl_uint count, const cl_event* waits,
                cl_event* done, cl_int* status) {
  Rect rect{triple(origin), triple(region), 0, 0};
  std::optional<model::ImageLayout> layout;
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::map, blocking);
  void* pointer = nullptr;
  const cl_int result = enqueue.run(
      [&](Request& request) {
        layout = request.image(image, rect.origin, rect.region, Use::read);
        describe_map(request, flags);
      },
      [&](Events e) {
        cl_int code = CL_SUCCESS;
        pointer = driver().clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch, slice_pitch,
                                             e.count, e.waits, e.done, &code);
        if (code == CL_SUCCESS && row_pitch) rect.row_pitch = *row_pitch;
        if (code == CL_SUCCESS && slice_pitch) rect.slice_pitch = *slice_pitch;
        return code;
      },
      [&](Findings&) {
        if (layout)
          pointer = hand_out(enqueue, pointer, layout->on_host(*rect.region, rect.row_pitch, rect.slice_pitch));
        if (layout || !rect.region) return;
        exceeded(Budget::unknown_layout);
        checker().watcher.maps().mapped_in_place(most_of_an_image(pointer, rect));
      });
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
  if (request.command.accesses.empty()) return;
  model::Access& access = request.command.accesses[0];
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
      {map->object, map->bytes, Certainty::no, map->writable ? Certainty::certain : Certainty::no});
}

void intercept_maps(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueMapImage = map_image;
  table.clEnqueueUnmapMemObject = unmap;
}

}  // namespace clsan::layer
