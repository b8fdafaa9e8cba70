#pragma once

// Descriptions of the copies and fills, which a queue and a command buffer both take.
#include "layer/command/request.h"

namespace clsan::layer::describe {

// For a copy whose two sides have been described.
inline void check_sides(Request& request) {
  if (request.command.accesses.size() != 2) return;
  const model::Access& from = request.command.accesses[0];
  const model::Access& to = request.command.accesses[1];
  const auto is_sub_buffer = [](const model::MemObject& object) { return !object.is_root && !object.image; };
  const bool are_siblings =
      from.object->storage == to.object->storage && is_sub_buffer(*from.object) && is_sub_buffer(*to.object);
  request.forbid((from.object == to.object || are_siblings) && from.bytes.overlaps(to.bytes), clause::kCopyOverlaps);
  request.forbid(from.object->image && to.object->image && from.object->format != to.object->format,
                 clause::kFormatsDiffer);
}

inline auto copy_buffer(cl_mem from, cl_mem to, std::size_t from_offset, std::size_t to_offset, std::size_t size) {
  return [=](Request& request) {
    request.buffer(from, from_offset, size, Use::read);
    request.buffer(to, to_offset, size, Use::write);
    check_sides(request);
  };
}

inline auto copy_rect(cl_mem from, cl_mem to, const std::size_t* from_origin, const std::size_t* to_origin,
                      const std::size_t* region, std::size_t from_row, std::size_t from_slice, std::size_t to_row,
                      std::size_t to_slice) {
  const Rect source{triple(from_origin), triple(region), from_row, from_slice};
  const Rect target{triple(to_origin), triple(region), to_row, to_slice};
  return [=](Request& request) {
    request.rect(from, source, Use::read);
    request.rect(to, target, Use::write);
    check_sides(request);
    // Older specifications object only if both pitches differ. Zero may stand for the other side's.
    const auto differ = [](std::size_t a, std::size_t b) { return a != 0 && b != 0 && a != b; };
    request.forbid(from == to && differ(from_row, to_row) && differ(from_slice, to_slice), clause::kPitchesInOneBuffer);
  };
}

inline auto copy_image(cl_mem from, cl_mem to, const std::size_t* from_origin, const std::size_t* to_origin,
                       const std::size_t* region) {
  return [=, source = triple(from_origin), target = triple(to_origin), size = triple(region)](Request& request) {
    request.image(from, source, size, Use::read);
    request.image(to, target, size, Use::write);
    check_sides(request);
  };
}

inline auto copy_image_to_buffer(cl_mem from, cl_mem to, const std::size_t* origin, const std::size_t* region,
                                 std::size_t offset) {
  return [=, place = triple(origin), size = triple(region)](Request& request) {
    request.pixels(to, offset, request.image(from, place, size, Use::read), size, Use::write);
  };
}

inline auto copy_buffer_to_image(cl_mem from, cl_mem to, std::size_t offset, const std::size_t* origin,
                                 const std::size_t* region) {
  return [=, place = triple(origin), size = triple(region)](Request& request) {
    request.pixels(from, offset, request.image(to, place, size, Use::write), size, Use::read);
  };
}

inline auto fill_buffer(cl_mem buffer, const void* pattern, std::size_t pattern_size, std::size_t offset,
                        std::size_t size) {
  return [=](Request& request) {
    request.pattern(pattern, pattern_size, offset, size);
    request.buffer(buffer, offset, size, Use::write);
  };
}

inline auto fill_image(cl_mem image, const void* colour, const std::size_t* origin, const std::size_t* region) {
  return [=, place = triple(origin), size = triple(region)](Request& request) {
    request.forbid(!colour, clause::kNullPattern);
    request.image(image, place, size, Use::write);
  };
}

}  // namespace clsan::layer::describe
