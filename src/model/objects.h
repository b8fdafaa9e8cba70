#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/command.h"
#include "model/definedness.h"
#include "model/image_layout.h"

namespace clsan::model {

class HostCopy;
struct Storage;
using MapPtr = std::shared_ptr<Map>;
using ObjectPtr = std::shared_ptr<MemObject>;
using StoragePtr = std::shared_ptr<Storage>;

// The program's own references: the driver's count includes internal ones.
struct Counted {
  Origin created;
  Origin released;
  std::uint32_t references = 1;
  std::uint32_t loans = 0;  // a callback or a query handed the program this handle, so it is valid with no reference

  bool dangling() const { return references == 0 && loans == 0; }
};

struct Queue : Counted {
  Lane lane;
  std::uint64_t flushed_through = 0;
  void* context = nullptr;
  const void* last_thread = nullptr;  // to enqueue on it
  bool on_nvidia = false;
  bool always_blocks = false;
  bool foreign = false;  // made unseen, so its properties are unknown
};

// Status queries from one call site, one after the other, while the command's queue is not flushed.
struct Polls {
  std::uint32_t stack = 0;
  std::uint32_t count = 0;
  std::uint64_t commands_before = 0;
};

struct Event : Counted {
  CommandPtr command;  // null once the program has synchronised with it
  std::shared_ptr<Queue> queue;
  const void* context = nullptr;
  Polls polls;
  bool user = false;
  bool shared_with_clsan = false;  // while the command is pending, the driver counts one reference more
};

// Two CL_MEM_USE_HOST_PTR objects over the same host bytes, and how each has used them since both exist.
struct HostOverlap {
  struct Side {
    std::weak_ptr<Storage> storage;
    std::optional<Origin> used;
    Certainty written = Certainty::no;
  };
  Range bytes;
  std::array<Side, 2> sides;
};

// The memory given with CL_MEM_COPY_HOST_PTR, while it may be mistaken for the object.
struct CopiedSource {
  Range bytes;
  std::uint64_t checksum = 0;
  unsigned launches = 0;
  unsigned changes = 0;
  RangeIndex<Storage*>::Position position;
};

// An in-place read with a completion callback, which presumably looks at the bytes.
struct CallbackReader {
  CommandPtr read;
  Footprint bytes;
  Origin registered;
};

// The bytes behind an object and its sub-buffers and image views, or behind an SVM block.
struct Storage {
  enum class Kind : std::uint8_t { device, host_ptr, coarse_svm, fine_svm, atomic_svm };

  Kind kind = Kind::device;
  std::optional<Usm> usm;  // a device allocation is coarse SVM that is never mapped, and the others are fine SVM
  std::size_t size = 0;
  std::uintptr_t host = 0;
  std::string name;
  Origin created;
  std::uint64_t flags = 0;  // as the program gave them
  unsigned live_objects = 0;
  Definedness definedness;
  // Accesses that may change it. The watcher counts them from before a call is forwarded, when the log lacks them.
  std::uint64_t changes_begun = 0;
  std::uint64_t changes_ended = 0;
  bool has_uncounted_changes = false;  // from now on, at any time

  AccessLog<Access> log;
  RangeIndex<MapPtr> maps;  // by their objects' extents, until the unmap is complete
  std::vector<MapPtr> ending_maps;
  std::vector<Command*> in_place_transfers;
  std::vector<CallbackReader> callback_readers;
  std::size_t pending_uses = 0;
  std::vector<NodePtr> last_users;

  std::optional<RangeIndex<StoragePtr>::Position> position;
  std::optional<Origin> freed;
  std::shared_ptr<HostCopy> host_copy;
  std::vector<std::shared_ptr<HostOverlap>> overlaps;
  std::unique_ptr<CopiedSource> copied_source;
  std::weak_ptr<MemObject> svm_block;
  std::uint64_t last_command_before = 0;  // its allocation
  std::shared_ptr<void> kernel_shadow;    // kept between launches. The model never looks at it.
  unsigned reads_to_elsewhere = 0;
  std::optional<std::uint64_t> replaced_flags;  // if clsan supplied the memory: the host pointer flags asked for

  bool is_svm() const { return kind >= Kind::coarse_svm; }
  Range host_range() const { return Range::of(host, size); }
};

// A buffer, sub-buffer, image or SVM block.
struct MemObject : Counted {
  StoragePtr storage;
  Range extent;
  std::string name;
  std::uint64_t flags = 0;
  const void* context = nullptr;
  std::uint32_t type = 0;    // a cl_mem_object_type, or zero if that is not known
  std::uint64_t format = 0;  // of an image: equal for equal formats
  std::optional<ImageLayout> image;
  bool opaque = false;  // its layout is unknown, as for a mipmap or a pipe: no byte of it is judged
  Range undescribed;    // if opaque: the most that its host pointer can cover
  bool kernels_read = true;
  bool kernels_write = true;
  bool host_reads = true;
  bool host_writes = true;
  bool pinned = false;
  std::size_t live_maps = 0;
  unsigned destructors = 0;         // callbacks, until its last release
  bool is_root = false;             // the others of its storage keep it alive
  std::vector<NodePtr> last_users;  // unless it is the root
};

inline std::string name_of(const MemObject& object) { return object.name; }
inline std::string name_of(const Queue& queue) { return "queue " + std::to_string(queue.lane.id); }
inline std::string name_of(const Event& event) { return event.user ? "a user event" : "an event"; }

struct Map {
  // One that an unmap of SVM was taken to end, though it may have been meant for this one.
  struct Alternative {
    Origin mapped;
    std::uint64_t flags;
    Range bytes;
  };

  ObjectPtr object;
  Footprint bytes;  // in the storage
  Footprint host;   // as the program sees it
  Range view;       // addresses that belong to this map alone, if clsan gave it some
  std::optional<ImageLayout> image;
  std::uint64_t flags = 0;
  bool writable = false;
  std::vector<Alternative> alternatives;
  CommandPtr mapped;
  CommandPtr unmapped;
  bool watched = false;
  std::optional<RangeIndex<MapPtr>::Position> position;

  // On the host. The specification's extent for an image includes the padding after its last row.
  Range extent() const { return image ? Range::of(host.start(), image->padded_size()) : host.bounds(); }
  bool ready() const { return !mapped->pending(); }
  bool open_to_host() const { return !unmapped || unmapped->gated(); }
  bool in_force_for(const Command& command) const { return !unmapped || unordered(*unmapped, command); }
};

// A load or store by the host, or one that a library call makes for it.
struct Touch {
  enum class Kind : std::uint8_t { load, store };

  Range bytes;
  Kind kind = Kind::load;
  Origin origin;
  const Origin* callback = nullptr;  // where the event callback that makes it was set
};

}  // namespace clsan::model
