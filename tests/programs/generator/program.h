// A random program that is correct by construction, and checks each byte that it loads against the model.
#pragma once

#include <deque>
#include <set>

#include "generator/schedule.h"

class Program {
 public:
  using Rules = std::set<std::string>;

  // It has a block in itself, and so belongs on a stack.
  Program(const Device& cl, std::uint64_t seed);
  ~Program();

  void run_steps();

  // Makes one access without the wait that would go before it. Returns the rules that may name the bug, or none if
  // the access was in order anyway.
  Rules remove_a_wait();

  // Checks all memory, unless there was a bug, and releases it.
  void wind_down();

 private:
  // Contiguous bytes of an area.
  struct Window {
    Area* area;
    size_t start;
    size_t size;

    Access access(bool writes) const { return {area, Footprint::range(start, size), writes}; }
  };
  enum class Kind { any, buffer, image };

  void step();
  void issue(const std::optional<Command>& command);

  // inventory.cpp
  Area& add_block(size_t size);
  Area& add_block(size_t size, const Allocation& allocation);
  void free_block(Area& block);
  void add_object();
  void add_sub_buffer();
  void release(Storage& storage);

  // choices.cpp
  Object* some_object(Kind kind);
  Object* some_usable_object(Kind kind, bool writes);
  Window some_window(bool writes);
  Window some_part(const Window& window, size_t most_bytes = SIZE_MAX);
  Footprint some_range(size_t size, size_t capacity);
  Footprint some_rows(const Triple& extent, size_t capacity, size_t unit = 1);
  Triple some_extent(size_t capacity);
  Footprint some_pixels(const Object& image, size_t most_bytes);
  Footprint some_pixels(const Object& image, const Triple& extent);

  // transfers.cpp
  std::optional<Command> some_transfer(bool to_host);
  Command range_transfer(bool to_host, Object& buffer, size_t offset, const Window& window);
  Command rect_transfer(bool to_host, Object& buffer, const Window& window);
  Command image_transfer(bool to_host, Object& image, const Footprint& pixels, Area& area, const Footprint& rows);
  void transfer_in_place();
  void load_in_place(Storage& storage);

  // device_work.cpp
  std::optional<Command> some_fill();
  Command fill(Object& object, const Footprint& bytes);
  std::optional<Command> some_copy();
  std::optional<Command> some_kernel();
  std::optional<Command> some_native_kernel();

  // maps.cpp
  void map_something();
  Area& map(Object& object, const Footprint& bytes, cl_map_flags flags, bool blocking);
  void unmap(Area& area);
  std::vector<Area*> maps_of(const Storage& storage) const;

  // host_accesses.cpp
  void touch(const Window& window, bool store);
  void touch_something();
  void check_all_of(Area& area);

  // removed_waits.cpp: each gives nothing where the model cannot be sure that a checker sees the bug.
  std::optional<Rules> race_two_commands();
  std::optional<Rules> touch_transfer_early(bool to_host);
  std::optional<Rules> touch_map_early();
  Rules touch_without_waiting(const Window& window, bool store, const std::string& rule);
  void run_a_few_steps();

  const Device& cl_;
  Dice dice_;
  cl_kernel add_to_bytes_;
  cl_kernel xor_bytes_;
  alignas(16) Byte on_stack_[9000];

  // These keep what is gone too, and the two lists after them what is live.
  std::deque<Area> all_areas_;
  std::deque<Storage> all_storages_;
  std::deque<Object> all_objects_;
  std::vector<Area*> areas_;
  std::vector<Object*> objects_;

  std::vector<std::future<void>> destructors_;
  bool has_bug_ = false;
  std::unique_ptr<Schedule> schedule_;
};

// An image's origin and region, from bytes to pixels.
inline Triple in_pixels(Triple bytes) { return {bytes[0] / kPixel, bytes[1], bytes[2]}; }
inline Triple pixel_origin(const Footprint& bytes) {
  return {bytes.start % bytes.row_pitch / kPixel, bytes.start / bytes.row_pitch, 0};
}
