// The reference model. A properly ordered program acts as if each step ran at once, so plain copies predict every byte.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <optional>

#include "generator/footprint.h"
#include "generator/order.h"

inline constexpr size_t kPixel = 4;

struct Memory;

struct Access {
  Memory* memory;
  Footprint bytes;
  bool writes;
  // Commands may not share even other bytes of an object, so they claim all of it.
  Footprint claimed = bytes;
};

struct Use {
  NodeId node;
  Access access;
  bool exact;  // by a transfer, fill or copy, whose bytes a checker knows
};

struct Memory {
  std::string name;
  bool on_host = false;
  Bytes expected;
  std::vector<Use> uses;
};

inline void copy_in_model(const Access& from, const Access& to) {
  copy_rows(from.memory->expected.data(), from.bytes, to.memory->expected.data(), to.bytes);
}

// Host memory of some kind and alignment.
struct Allocation {
  static Allocation make(Dice& dice, size_t size, size_t alignment = 1);

  std::shared_ptr<Byte> bytes;
  bool on_heap = false;
};

struct Object;

// Memory that the host can address: a block of its own, or a live map.
struct Area : Memory {
  Byte* real = nullptr;
  Footprint usable;
  bool writable = true;
  size_t transfers = 0;  // that it has been given to
  Allocation allocation;
  Object* mapped = nullptr;
  Footprint mapped_bytes;  // of the storage
};

// What a buffer and its sub-buffers share, or the pixels of an image with no gaps between the rows.
struct Storage : Memory {
  Byte* host = nullptr;  // with CL_MEM_USE_HOST_PTR
  size_t host_row_pitch = 0;
  std::optional<NodeId> read_in_place;  // the latest
};

struct Object {
  bool is_image() const { return rows != 0; }
  size_t size() const { return extent.width(); }
  size_t row_pitch() const { return size() / rows; }
  bool shares_bytes_with(const Object& other) const {
    return storage == other.storage && extent.overlaps(other.extent);
  }
  Access access(const Footprint& own_bytes, bool writes) const {
    return {storage, own_bytes.moved_by(extent.start), writes, extent};
  }

  cl_mem handle;
  Storage* storage;
  Footprint extent;
  size_t rows = 0;
  bool is_sub_buffer = false;
};

// A load or store of the host, with the bytes that it is to find or leave. It may run later and on any thread.
struct Touch {
  // Also brings the model up to date.
  static Touch plan(const Access& access, Dice& dice);

  void run(Byte* base) const;
  std::string text() const;

  std::string name;
  size_t offset;
  bool store;
  Bytes bytes;
};
