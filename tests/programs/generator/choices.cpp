// Which objects and which bytes a step works on.
#include <algorithm>

#include "generator/program.h"

Object* Program::some_object(Kind kind) {
  std::vector<Object*> fitting;
  std::ranges::copy_if(objects_, std::back_inserter(fitting), [&](Object* object) {
    return kind == Kind::any || object->is_image() == (kind == Kind::image);
  });
  return fitting.empty() ? nullptr : dice_.pick(fitting);
}

// One that no live map keeps commands from.
Object* Program::some_usable_object(Kind kind, bool writes) {
  for (int tries = 0; tries < 3; ++tries) {
    Object* const object = some_object(kind);
    const auto excludes = [&](const Area* map) {
      return (writes || map->writable) && map->mapped->shares_bytes_with(*object);
    };
    if (object && std::ranges::none_of(maps_of(*object->storage), excludes)) return object;
  }
  return nullptr;
}

// Often the bytes of a recent use, or bytes that overlap them in part.
Program::Window Program::some_window(bool writes) {
  Area* area = dice_.pick(areas_);
  while (writes && !area->writable) area = dice_.pick(areas_);
  const size_t width = area->usable.width();
  if (area->uses.empty() || area->usable.row_count() > 1 || dice_.one_in(2))
    return {area, area->usable.row(dice_.below(area->usable.row_count())), width};
  const Footprint& recent = area->uses.back().access.bytes;
  const size_t size = recent.end() - recent.start;
  if (dice_.one_in(2)) return {area, recent.start, size};
  const size_t shift = dice_.offset(size - 1);
  const size_t start = dice_.one_in(2) ? recent.start + shift : recent.start - std::min(shift, recent.start);
  return {area, start, std::min(size, width - start)};
}

Program::Window Program::some_part(const Window& window, size_t most_bytes) {
  const size_t size = dice_.length(std::min(window.size, most_bytes));
  return {window.area, window.start + dice_.offset(window.size - size), size};
}

Footprint Program::some_range(size_t size, size_t capacity) {
  return Footprint::range(dice_.offset(capacity - size), size);
}

Triple Program::some_extent(size_t capacity) {
  const size_t rows = dice_.between(1, std::min<size_t>(capacity, dice_.one_in(4) ? 40 : 4));
  const size_t slices = dice_.between(1, std::min<size_t>(capacity / rows, 3));
  return {dice_.length(capacity / rows / slices), rows, slices};
}

// Within a box that fits `capacity`. The pitch and the start are multiples of `unit`.
Footprint Program::some_rows(const Triple& extent, size_t capacity, size_t unit) {
  const auto [width, rows, slices] = extent;
  const size_t row_pitch = width + dice_.offset((capacity / rows / slices - width) / unit) * unit;
  const size_t slice_rows = rows + dice_.offset(capacity / row_pitch / slices - rows);
  const size_t slice_pitch = row_pitch * slice_rows;
  size_t start = dice_.offset((row_pitch - width) / unit) * unit;
  start += dice_.offset(slice_rows - rows) * row_pitch;
  start += dice_.offset(capacity / slice_pitch - slices) * slice_pitch;
  return {start, extent, row_pitch, slice_pitch};
}

Footprint Program::some_pixels(const Object& image, size_t most_bytes) {
  const size_t width = dice_.length(std::min(image.row_pitch(), most_bytes) / kPixel) * kPixel;
  return some_pixels(image, Triple{width, dice_.length(std::min(image.rows, most_bytes / width)), 1});
}

Footprint Program::some_pixels(const Object& image, const Triple& extent) {
  const size_t x = dice_.offset((image.row_pitch() - extent[0]) / kPixel) * kPixel;
  const size_t y = dice_.offset(image.rows - extent[1]);
  return Footprint::rows(y * image.row_pitch() + x, extent[0], extent[1], image.row_pitch());
}
