#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "model/handles.h"
#include "model/objects.h"

namespace clsan::model {

// All that clsan knows of the program's use of OpenCL. Rules read it; only the methods here change it.
class Model {
 public:
  // A wait for an event of a queue that had not been flushed.
  struct CrossQueueWait {
    CommandPtr awaited;
    CommandPtr waiter;
    bool unflushed() const { return awaited->pending() && awaited->queue->flushed_through < awaited->id(); }
  };

  // Results that the program knows to be there from a status query alone.
  struct PolledResult {
    Footprint bytes;
    Origin produced;
    Origin polled;
  };

  Order order;
  Handles<Queue> queues;
  Handles<Event> events;
  Handles<MemObject> objects;
  Handles<MemObject> svm_blocks;
  std::uint64_t svm_changes = 0;  // allocations and frees

  // An unknown extension has allocated memory, which may lie where freed SVM was.
  bool has_unknown_memory = false;

  AccessLog<HostAccess> host_accesses;
  RangeIndex<StoragePtr> host_storages;  // by address: CL_MEM_USE_HOST_PTR memory in use, and SVM
  RangeIndex<StoragePtr> freed_svm;
  RangeIndex<Storage*> copied_sources;
  RangeIndex<MapPtr> views;  // by address, also after the unmap
  std::vector<CrossQueueWait> cross_queue_waits;
  std::vector<PolledResult> polled_results;

  // False once the program has done something unseen that can order commands or write memory.
  bool complete_picture = true;

  std::shared_ptr<Queue> add_queue(const void* handle, bool in_order, const Origin& origin);

  // A queue that works although clsan never saw it made.
  void adopt_queue(const void* handle, const std::shared_ptr<Queue>& queue);

  bool commands_can_overlap() const { return queue_count_ > 1 || has_out_of_order_queue_; }

  std::shared_ptr<Event> add_event(const void* handle, const CommandPtr& command);

  // `host` is zero unless the program's memory is the storage.
  ObjectPtr add_object(const void* handle, const char* noun, std::size_t size, std::uintptr_t host,
                       const Origin& origin);
  ObjectPtr add_view(const void* handle, const char* noun, const MemObject& parent, Range extent, const Origin& origin);
  void object_released(MemObject& object);
  void object_revived(MemObject& object);

  // Every pending command that keeps the object alive is one of these, or comes before one.
  static const std::vector<NodePtr>& last_users_of(const MemObject& object);

  // Every pending launch whose indirect access can reach the block is one of these, or comes before one.
  std::span<const NodePtr> indirect_users_of(const MemObject& block) const;
  // Drops those of them that are over, and perhaps those that are handed over.
  void tidy_indirect_users_of(const MemObject& block, bool keeps_handed_over);

  ObjectPtr add_svm(Range bytes, Storage::Kind kind, const Origin& origin, const char* noun = "SVM block");
  ObjectPtr svm_at(std::uintptr_t address) const;
  StoragePtr freed_svm_at(std::uintptr_t address) const;
  void forget_freed_svm(Range reused);
  void svm_freed(const ObjectPtr& block, const Origin& origin);
  void free_svm_unless_gated(const Command& command);

  void add_copied_source(Storage& storage, Range bytes, std::uint64_t checksum);
  void forget_copied_source(Storage& storage);
  void forget_copied_sources(Range bytes);

  // The program's memory was freed, or its stack frame ended.
  void host_memory_gone(Range bytes, const Origin& origin);
  void forget_host_accesses(Range bytes);
  void host_stored(const Touch& touch);

  // The oldest live map with this pointer that `accept` takes.
  MapPtr live_map(std::uintptr_t pointer, const std::function<bool(const Map&)>& accept) const;
  const std::unordered_multimap<std::uintptr_t, MapPtr>& live_maps() const { return live_maps_; }

  // A described command learns what it follows.
  void place(Command& command, Fence fence, const Nodes& waits);

  // Once accepted it enters the order, so that rules can judge it.
  void admit(const CommandPtr& command);

  // Then records what it does.
  void record(const CommandPtr& command);

  void note_callback(const CommandPtr& command, const Origin& registered);

  // Its outcome is unknown, because it or something that follows it failed: nothing is held against it any more.
  void excuse(Command& command);

  // The host has seen these finish. Returns all that stopped being pending, oldest first, which no log has any more.
  std::vector<NodePtr> complete(const Nodes& nodes);

  // Drops what a command held, once it is complete.
  void retire(Command& command);

 private:
  void record_access(const CommandPtr& user, Access& access);
  void record_host_access(Command& command, HostAccess& access);
  void forget_accesses(Command& command);
  void record_map(const CommandPtr& command);
  void note_alternatives(const Map& ended);
  void record_unmap(const CommandPtr& command);
  void forget_live_map(const Map& map);
  void drop_map(Map& map);
  void index_host_storage(const StoragePtr& storage);
  void unindex_host_storage(Storage& storage);

  std::uint32_t queue_count_ = 0;
  bool has_out_of_order_queue_ = false;
  std::uint64_t object_count_ = 0;
  std::unordered_multimap<std::uintptr_t, MapPtr> live_maps_;
  std::deque<ObjectPtr> freed_svm_order_;
  std::array<std::vector<NodePtr>, kUsmKinds> indirect_users_;  // by kind, oldest first
};

}  // namespace clsan::model
