#pragma once

// Descriptions of the copies and fills, which a queue and a command buffer both take.
#include "layer/command/request.h"

namespace clsan::layer::describe {

inline auto copy_buffer(cl_mem from, cl_mem to, std::size_t from_offset, std::size_t to_offset, std::size_t size) {
  return [=](Request& request) {
    request.buffer(from, from_offset, size, Use::read);
    request.buffer(to, to_offset, size, Use::write);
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
  };
}

inline auto copy_image(cl_mem from, cl_mem to, const std::size_t* from_origin, const std::size_t* to_origin,
                       const std::size_t* region) {
  return [=, source = triple(from_origin), target = triple(to_origin), size = triple(region)](Request& request) {
    request.image(from, source, size, Use::read);
    request.image(to, target, size, Use::write);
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

inline auto fill_buffer(cl_mem buffer, const void*, std::size_t, std::size_t offset, std::size_t size) {
  return [=](Request& request) { request.buffer(buffer, offset, size, Use::write); };
}

inline auto fill_image(cl_mem image, const void*, const std::size_t* origin, const std::size_t* region) {
  return [=, place = triple(origin), size = triple(region)](Request& request) {
    request.image(image, place, size, Use::write);
  };
}

}  // namespace clsan::layer::describe
