#include "layer/command/request.h"

#include <bit>

#include "layer/driver/image_formats.h"
#include "layer/libc/heap.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using model::Certainty;

void set_use(model::ByteAccess& access, Use use) {
  (use == Use::read ? access.reads : access.writes) = Certainty::certain;
}

}  // namespace

Range most_of_an_image(const void* pointer, const Rect& rect) {
  // Four channels of four bytes.
  constexpr std::size_t kLargestPixel = 16;
  const auto [width, rows, slices] = *rect.region;
  const __uint128_t row = std::max<__uint128_t>(rect.row_pitch, __uint128_t{width} * kLargestPixel);
  // The layers of a 1D array count as rows and lie a slice pitch apart.
  const __uint128_t slice = slices > 1 ? std::max<__uint128_t>(rect.slice_pitch, row * rows)
                                       : std::max<__uint128_t>(rect.slice_pitch, row) * rows;
  const __uint128_t size = std::min<__uint128_t>(slice, PTRDIFF_MAX) * slices;
  return Range::of(pointer, std::min<__uint128_t>(size, PTRDIFF_MAX)) & Range{1, PTRDIFF_MAX};
}

Range block_at(std::uintptr_t address) {
  if (const model::ObjectPtr block = checker().model.svm_at(address)) return block->storage->host_range();
  if (checker().model.views.find(Range::of(address, 1))) return {};
  const Range stack = watch::own_stack();
  return stack.contains(address) ? Range{} : heap_block_at(address);
}

void Request::reject(const model::Clause& flaw) {
  forbid(true, flaw);
  makes_sense_ = false;
}

void Request::pattern(const void* pattern, std::size_t pattern_size, std::uintptr_t start, std::size_t size) {
  constexpr std::size_t kLargestPattern = 128;
  forbid(!pattern, clause::kNullPattern);
  forbid(!std::has_single_bit(pattern_size) || pattern_size > kLargestPattern, clause::kPatternSize);
  forbid(((start | size) & (pattern_size - 1)) != 0, clause::kPatternDoesNotFit);
}

const model::ObjectPtr& Request::object(cl_mem handle) {
  const model::ObjectPtr& found = live(model.objects, handle, command.origin, out);
  if (found) prefetch(found->storage.get());
  if (!handle) reject(clause::kNullObject);
  if (found && command.queue) forbid(differ(found->context, command.queue->context), clause::kObjectOfOtherContext);
  return found;
}

model::Access& Request::add_access(const model::ObjectPtr& object, const Footprint& bytes) {
  model::Access& access = command.accesses.emplace_back(boost::container::default_init);
  access.bytes = bytes;
  access.object = object;
  return access;
}

void Request::add(const model::ObjectPtr& object, const Footprint& bytes, Use use) {
  if (bytes.empty() || !object->extent.contains(bytes.bounds())) return reject(clause::kOutside);
  if (command.kind == model::Command::Kind::transfer) {
    forbid(use == Use::read && !object->host_reads, clause::kHostMayNotRead);
    forbid(use == Use::write && !object->host_writes, clause::kHostMayNotWrite);
  }
  set_use(add_access(object, bytes), use);
}

void Request::use_opaque(const model::MemObject& object) {
  object.storage->definedness.stop_following();
  if (!object.undescribed.empty()) command.undescribed.push_back(object.undescribed);
}

void Request::whole(const model::ObjectPtr& object, Certainty reads, Certainty writes) {
  if (object->opaque) {
    use_opaque(*object);
    return;
  }
  model::Access& access =
      add_access(object, object->image ? object->image->footprint(object->extent.begin) : object->extent);
  access.reads = reads;
  access.writes = writes;
  access.exact = false;
}

void Request::buffer(cl_mem handle, std::size_t offset, std::size_t size, Use use) {
  const model::ObjectPtr& found = object(handle);
  if (!found || found->opaque) return;
  if (found->image) return reject(clause::kNotABuffer);
  if (offset > found->extent.size()) return reject(clause::kOutside);
  if (size == 0) return reject(command.kind == model::Command::Kind::map ? clause::kEmptyRegion : clause::kEmptyRange);
  add(found, Range::of(found->extent.begin + offset, size), use);
}

bool Request::has_region(const Triple& origin, const Triple& region) {
  if (origin && region && std::ranges::count(*region, 0) == 0) return true;
  reject(origin && region ? clause::kEmptyRegion : clause::kNullRegion);
  return false;
}

Footprint Request::footprint(std::uintptr_t base, const Rect& rect) {
  if (!has_region(rect.origin, rect.region)) return {};
  const std::size_t before = out.size();
  rules::check_pitches(*rect.region, rect.row_pitch, rect.slice_pitch, command.origin, out);
  if (out.size() > before) reject(clause::kSmallPitch);
  const std::size_t row_pitch = rect.row_pitch ? rect.row_pitch : (*rect.region)[0];
  const std::size_t slice_pitch = rect.slice_pitch ? rect.slice_pitch : row_pitch * (*rect.region)[1];
  const auto [x, y, z] = *rect.origin;
  const __uint128_t start = __uint128_t{z} * slice_pitch + __uint128_t{y} * row_pitch + x + base;
  return start > UINTPTR_MAX
             ? Footprint()
             : Footprint::strided(static_cast<std::uintptr_t>(start), *rect.region, row_pitch, slice_pitch);
}

void Request::rect(cl_mem handle, const Rect& rect, Use use) {
  const model::ObjectPtr& found = object(handle);
  if (!found || found->opaque) return;
  forbid(found->image.has_value(), clause::kNotABuffer);
  add(found, footprint(found->extent.begin, rect), use);
}

std::optional<model::ImageLayout> Request::image(cl_mem handle, const Triple& origin, const Triple& region, Use use) {
  const model::ObjectPtr& found = object(handle);
  if (found && found->opaque) use_opaque(*found);
  if (!found || found->opaque) return std::nullopt;
  if (!found->image || !has_region(origin, region) || !found->image->holds(*origin, *region)) {
    reject(found->image ? clause::kOutside : clause::kNotAnImage);
    return std::nullopt;
  }
  add(found, found->image->footprint(found->extent.begin, *origin, *region), use);
  return found->image;
}

void Request::pixels(cl_mem handle, std::size_t offset, const std::optional<model::ImageLayout>& image,
                     const Triple& region, Use use) {
  if (image) return buffer(handle, offset, image->on_host(*region, 0, 0).padded_size(), use);
  if (const model::ObjectPtr& found = object(handle))
    whole(found, Certainty::unknown, use == Use::write ? Certainty::unknown : Certainty::no);
}

bool Request::svm(const void* pointer, std::size_t size, Use use) {
  const model::ObjectPtr block = model.svm_at(address_of(pointer));
  if (!block) return false;
  const Range extent = block->storage->host_range();
  const Range bytes = Range::of(pointer, size);
  rules::check_fits(bytes, extent, command.origin, out);
  // The specification of USM has no error for this, so a driver that refuses only happens to catch the bug.
  if (block->storage->usm && !extent.contains(bytes)) out.back().at_once();
  if (size != 0) add(block, (bytes & extent) - extent.begin, use);
  return true;
}

void Request::add_host(const Footprint& bytes, Use use) {
  if (!makes_sense_ || bytes.empty() || bytes.bounds().end > PTRDIFF_MAX) return;
  model::HostAccess& access = command.host.emplace_back(boost::container::default_init);
  access.bytes = bytes;
  access.block = block_at(bytes.start());
  set_use(access, use);
}

void Request::host(const void* pointer, std::size_t size, Use use) {
  if (!pointer) reject(clause::kNullHostPointer);
  add_host(Range::of(pointer, size), use);
}

void Request::host(const void* pointer, const Rect& rect, Use use) {
  if (!pointer) reject(clause::kNullHostPointer);
  add_host(footprint(address_of(pointer), rect), use);
}

void Request::host_pixels(const void* pointer, const std::optional<model::ImageLayout>& image, const Rect& rect,
                          Use use) {
  if (!pointer) reject(clause::kNullHostPointer);
  if (!image) {
    if (makes_sense_ && rect.region) command.undescribed.push_back(most_of_an_image(pointer, rect));
    return;
  }
  forbid(rect.slice_pitch != 0 && !command.accesses.empty() && is_flat_image(command.accesses[0].object->type),
         clause::kSlicePitchOfFlatImage);
  const auto [width, rows, slices] = *rect.region;
  const bool has_slices = image->pixels[2] > 1 || image->layers_are_rows;
  rules::check_pitches({width * image->pixel_size, image->layers_are_rows ? 1 : rows, slices}, rect.row_pitch,
                       has_slices ? rect.slice_pitch : 0, command.origin, out);
  add_host(image->on_host(*rect.region, rect.row_pitch, rect.slice_pitch).footprint(address_of(pointer)), use);
}

}  // namespace clsan::layer
