// Maps. The real driver maps as asked; the program gets its own host pointer, or staging memory.
#include <deque>
#include <map>

#include "layer/driver/harsh/copies.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/driver/harsh/pitches.h"
#include "layer/driver/harsh/poison.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/pitch.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

using model::ImageLayout;
using std::size_t;

// The staging of a larger map is not kept for the next, and new pages cost several times the copy.
constexpr size_t kMostEndedBytes = 32 << 20;

struct Side {
  std::uintptr_t address = 0;
  ImageLayout layout;

  Footprint bytes() const { return layout.footprint(address); }
};

struct Map {
  cl_mem object;
  cl_map_flags flags;
  Side real;
  Side shown;
  std::shared_ptr<Pages> staging;
  std::shared_ptr<void> copy;
  bool has_poison = false;
  bool is_padded = false;
  std::atomic<bool> has_data = false;
  std::weak_ptr<Command> command;

  void deliver() {
    const bool invalidates = flags & CL_MAP_WRITE_INVALIDATE_REGION;
    if (invalidates && has_poison && staging)
      poison(shown.bytes());
    else if (invalidates && has_poison)
      without_guards(shown.bytes().bounds(), [&] { poison(shown.bytes()); });
    else if (shown.address != real.address && (staging || !invalidates))
      copy_rows(shown.address, shown.layout, real.address, real.layout);
    has_data = true;
  }

  void pass_back() const {
    if (has_data && flags != CL_MAP_READ && shown.address != real.address)
      copy_rows(real.address, real.layout, shown.address, shown.layout);
  }
};
using MapPtr = std::shared_ptr<Map>;

// Under the lock.
struct Maps {
  std::multimap<std::pair<std::uintptr_t, cl_mem>, MapPtr> live;  // by the program's pointer, and the root
  std::deque<std::shared_ptr<Pages>> ended;                       // so that a stale pointer finds poison for a while
  size_t ended_bytes = 0;
};

Maps& maps() {
  static auto* const all = new Maps;
  return *all;
}

// Some drivers take a parent for its sub-buffer.
cl_mem root_of(cl_mem object) {
  const auto parent = query<cl_mem>(driver().clGetMemObjectInfo, object, CL_MEM_ASSOCIATED_MEMOBJECT);
  return parent.value_or(nullptr) ? root_of(*parent) : object;
}

std::shared_ptr<Pages> take_staging(size_t size) {
  // As many of the latest as can be kept beside this one.
  const size_t left_alone = std::clamp<size_t>(kMostEndedBytes / (size + watch::page_size()), 1, 3) - 1;
  {
    const Lock lock;
    auto& ended = maps().ended;
    const auto last = ended.end() - static_cast<std::ptrdiff_t>(std::min(ended.size(), left_alone));
    const auto fits = [&](const auto& pages) { return pages->range.size() >= size && pages->range.size() / 2 <= size; };
    if (const auto found = std::find_if(ended.begin(), last, fits); found != last) {
      std::shared_ptr<Pages> pages = std::move(*found);
      ended.erase(found);
      maps().ended_bytes -= pages->range.size();
      return pages;
    }
  }
  // All of it is about to be written, and a fault for each small page would cost more than that.
  std::shared_ptr<Pages> pages = Pages::make(size);
  if (pages) syscall(SYS_madvise, pages->range.begin, size, MADV_HUGEPAGE);
  return pages;
}

// Needs the lock.
void end_staging(Map& map) {
  constexpr size_t kMostEnded = 64;
  if (!map.staging) return;
  Maps& all = maps();
  if (map.has_poison && map.staging->range.size() <= kMostEndedBytes) poison(map.shown.bytes());
  all.ended_bytes += map.staging->range.size();
  all.ended.push_back(std::move(map.staging));
  for (; all.ended.size() > kMostEnded || all.ended_bytes > kMostEndedBytes; all.ended.pop_front())
    all.ended_bytes -= all.ended.front()->range.size();
}

void choose_what_to_show(Map& map, bool is_image, bool is_blocking) {
  map.shown = map.real;
  const auto flags = query<cl_mem_flags>(driver().clGetMemObjectInfo, map.object, CL_MEM_FLAGS).value_or(0);
  {
    const Lock lock;
    if (Original original = original_of(map.real.address); original.address != 0) {
      map.shown.address = original.address;
      map.copy = std::move(original.copy);
    }
    if (!is_blocking && (state().has_unknown_calls || !has_room_for_delivery())) return;
  }
  const bool is_hosts = map.copy || (flags & CL_MEM_USE_HOST_PTR);
  map.has_poison = (!is_hosts || (map.flags & CL_MAP_WRITE_INVALIDATE_REGION)) && takes(Use::poisoned_map);
  const bool is_awkward = !is_hosts && takes(is_image ? Use::padded_pitches : Use::least_alignment);
  if (is_hosts || (!map.has_poison && !is_awkward)) return;

  const ImageLayout layout = is_awkward && is_image ? padded(map.real.layout) : map.real.layout;
  const size_t lead = !is_awkward ? offset_in_page(map.real.address)
                      : is_image  ? layout.pixel_size
                                  : least_aligned_like(map.real.address);
  const size_t size = lead + layout.padded_size();
  if (size > kMostEndedBytes && !samples_map_of(map.object)) {
    map.has_poison = false;
    return;
  }
  map.staging = take_staging(size);
  if (!map.staging) return;
  map.shown = {map.staging->range.begin + lead, layout};
  map.is_padded = is_awkward && is_image;
  if (map.has_poison && !is_blocking) poison(map.shown.bytes());
}

// `forward` maps, and tells where.
template <class Forward>
MapPtr enqueue_map(Enqueue& enqueue, cl_mem object, cl_map_flags flags, bool is_image, bool is_blocking, cl_int* status,
                   Forward forward) {
  const MapPtr map(new Map{object, flags});
  bool is_changed = false;
  cl_mem root = nullptr;
  enqueue.maps_or_unmaps = true;
  enqueue.when_accepted = [&](const CommandPtr& command) {
    const Range bytes = map->shown.bytes().bounds();
    command->host_uses.push_back(state().host_uses.insert(bytes, command.get()));
    if (!is_changed) return;
    map->command = command;
    set_delivery(*command, bytes, [map] { map->deliver(); });
    maps().live.emplace(std::pair(map->shown.address, root), map);
  };
  const cl_int result = enqueue.run([&](cl_uint count, const cl_event* waits, cl_event* done) {
    const cl_int code = forward(map->real, count, waits, done);
    map->shown = map->real;
    if (code == CL_SUCCESS && enqueue.is_usual() && enqueue.traits.has_argument_info && !map->real.bytes().empty())
      choose_what_to_show(*map, is_image, is_blocking);
    is_changed = map->has_poison || map->shown.address != map->real.address;
    if (is_changed) root = root_of(object);
    return code;
  });
  set_status(status, result);
  return result == CL_SUCCESS ? map : nullptr;
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint count, const cl_event* waits, cl_event* done, cl_int* status) {
  Enqueue enqueue(queue, count, waits, done, blocking);
  const MapPtr map = enqueue_map(enqueue, buffer, flags, false, blocking, status, [&](Side& real, auto... events) {
    cl_int code = CL_SUCCESS;
    real = {address_of(driver().clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, offset, size, events..., &code)),
            one_row(size)};
    return code;
  });
  return map ? watch::pointer(map->shown.address) : nullptr;
}

// Empty if it is not known.
ImageLayout layout_of_map(cl_mem image, const size_t* region, const Pitch& row, const Pitch& slice) {
  const auto layout = region_of(image, region, row.or_zero(), slice.or_zero());
  if (!layout || has_needed_pitches(*layout, layout->pixels, row, slice)) return layout.value_or(ImageLayout{});
  if (!query<void*>(driver().clGetMemObjectInfo, image, CL_MEM_HOST_PTR).value_or(nullptr)) return {};
  const auto own = [&](cl_image_info pitch) {
    return query<size_t>(driver().clGetImageInfo, image, pitch).value_or(0);
  };
  return region_of(image, region, own(CL_IMAGE_ROW_PITCH), own(CL_IMAGE_SLICE_PITCH)).value_or(ImageLayout{});
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t* origin,
                const size_t* region, size_t* row_pitch, size_t* slice_pitch, cl_uint count, const cl_event* waits,
                cl_event* done, cl_int* status) {
  Pitch row(row_pitch);
  Pitch slice(slice_pitch);
  Enqueue enqueue(queue, count, waits, done, blocking);
  const MapPtr map = enqueue_map(enqueue, image, flags, true, blocking, status, [&](Side& real, auto... events) {
    cl_int code = CL_SUCCESS;
    row.prepare_for(query<cl_mem_object_type>(driver().clGetMemObjectInfo, image, CL_MEM_TYPE).value_or(0));
    real.address = address_of(driver().clEnqueueMapImage(queue, image, CL_FALSE, flags, origin, region,
                                                         row.for_driver(), slice.for_driver(), events..., &code));
    if (code == CL_SUCCESS) real.layout = layout_of_map(image, region, row, slice);
    return code;
  });
  if (!map) return nullptr;
  if (const ImageLayout& shown = map->shown.layout; map->is_padded) {
    if (row.is_set()) row.replace(shown.layers_are_rows ? shown.row_pitch / 2 : shown.row_pitch);
    if (slice.or_zero() != 0) slice.replace(shown.slice_pitch);
  }
  row.pass_on();
  slice.pass_on();
  return watch::pointer(map->shown.address);
}

// Maps for reading can share a pointer. The unmap follows the one that it ends, so that must not be held back
// needlessly.
auto find_live(std::pair<std::uintptr_t, cl_mem> key, cl_mem object, cl_command_queue queue) {
  constexpr int kMostCompared = 64;
  const auto known = state().queues.find(queue);
  const auto unfitness = [&](const Map& map) {
    const CommandPtr command = map.command.lock();
    const bool is_gated = command && command->pending() && command->gated();
    const bool is_elsewhere = is_gated && (known == state().queues.end() || command->queue != known->second);
    return std::tuple(map.object != object, is_gated, is_elsewhere);
  };
  auto& live = maps().live;
  auto best = live.end();
  auto at = live.lower_bound(key);
  for (int count = 0; count < kMostCompared && at != live.end() && at->first == key; ++count, ++at) {
    if (best == live.end() || unfitness(*at->second) < unfitness(*best->second)) best = at;
  }
  return best;
}

cl_int unmap(cl_command_queue queue, cl_mem object, void* pointer, cl_uint count, const cl_event* waits,
             cl_event* done) {
  Enqueue enqueue(queue, count, waits, done);
  enqueue.maps_or_unmaps = true;
  const std::pair key(address_of(pointer), root_of(object));
  decltype(Maps::live)::node_type entry;
  {
    const Lock lock;
    if (const auto found = find_live(key, object, queue); found != maps().live.end())
      entry = maps().live.extract(found);
  }
  if (const MapPtr map = entry ? entry.mapped() : nullptr) {
    pointer = watch::pointer(map->real.address);
    enqueue.host = {map->shown.bytes().bounds()};
    enqueue.also_after = map->command.lock();
    enqueue.before_forwarding = [&enqueue, map] {
      if (enqueue.is_idle(enqueue.host[0])) return map->pass_back();
      enqueue.last_step = [map] { map->pass_back(); };
      enqueue.when_accepted = [map](const CommandPtr& command) { command->when_ended = [map] { end_staging(*map); }; };
    };
    enqueue.when_accepted = [map](const CommandPtr&) { end_staging(*map); };
  }
  const cl_int result =
      enqueue.run([&](auto... events) { return driver().clEnqueueUnmapMemObject(queue, object, pointer, events...); });
  const Lock lock;
  if (result != CL_SUCCESS) maps().live.insert(std::move(entry));
  return result;
}

}  // namespace

void replace_maps(cl_icd_dispatch& table) {
  replace<map_buffer>(table.clEnqueueMapBuffer);
  replace<map_image>(table.clEnqueueMapImage);
  replace<unmap>(table.clEnqueueUnmapMemObject);
}

}  // namespace clsan::layer::harsh
