// The part of the model that follows objects and the host memory behind them.
#include "model/host_copy.h"
#include "model/model.h"

namespace clsan::model {
namespace {

constexpr std::size_t kMaxOverlaps = 16;
constexpr std::size_t kRememberedSvmFrees = 1024;

ObjectPtr make_object(const StoragePtr& storage, Range extent, std::string name, const Origin& origin) {
  auto object = std::make_shared<MemObject>();
  object->storage = storage;
  object->extent = extent;
  object->name = std::move(name);
  object->created = origin;
  ++storage->live_objects;
  return object;
}

ObjectPtr make_root(const char* noun, std::uint64_t number, std::size_t size, const Origin& origin) {
  auto storage = std::make_shared<Storage>();
  storage->size = size;
  storage->name = noun + (" " + std::to_string(number));
  storage->created = origin;
  ObjectPtr root = make_object(storage, {0, size}, storage->name, origin);
  root->is_root = true;
  return root;
}

void note_overlap(const StoragePtr& a, const StoragePtr& b) {
  std::erase_if(a->overlaps, [](const auto& overlap) {
    return std::ranges::any_of(overlap->sides, [](const HostOverlap::Side& side) {
      const StoragePtr storage = side.storage.lock();
      return !storage || !storage->position;
    });
  });
  if (a->overlaps.size() >= kMaxOverlaps) return exceeded(Budget::shared_host_ptr);
  auto overlap = std::make_shared<HostOverlap>();
  overlap->bytes = a->host_range() & b->host_range();
  overlap->sides[0].storage = a;
  overlap->sides[1].storage = b;
  a->overlaps.push_back(overlap);
  b->overlaps.push_back(overlap);
}

}  // namespace

std::shared_ptr<Queue> Model::add_queue(const void* handle, bool in_order, const Origin& origin) {
  auto queue = std::make_shared<Queue>();
  queue->created = origin;
  queue->lane.id = ++queue_count_;
  queue->lane.in_order = in_order;
  has_out_of_order_queue_ |= !in_order;
  queues.add(handle, queue);
  return queue;
}

void Model::adopt_queue(const void* handle, const std::shared_ptr<Queue>& queue) {
  queue->lane.id = ++queue_count_;
  queue->foreign = true;
  queues.add(handle, queue);
}

std::shared_ptr<Event> Model::add_event(const void* handle, const CommandPtr& command) {
  auto event = std::make_shared<Event>();
  event->created = command->origin;
  event->command = command;
  event->queue = command->queue;
  if (command->queue) event->context = command->queue->context;
  event->user = command->kind == Command::Kind::user_event;
  command->event = event;
  events.add(handle, event);
  return event;
}

ObjectPtr Model::add_object(const void* handle, const char* noun, std::size_t size, std::uintptr_t host,
                            const Origin& origin) {
  if (const ObjectPtr block = svm_at(host)) {
    return add_view(handle, noun, *block, Range::of(host - block->storage->host, size), origin);
  }
  ObjectPtr object = make_root(noun, ++object_count_, size, origin);
  objects.add(handle, object);
  if (host == 0) return object;

  const StoragePtr& storage = object->storage;
  storage->kind = Storage::Kind::host_ptr;
  storage->host = host;
  storage->host_copy = std::make_shared<HostCopy>();
  host_storages.for_each(
      storage->host_range(), [&](const StoragePtr& other) { note_overlap(other, storage); }, kMaxOverlaps);
  index_host_storage(storage);
  forget_copied_sources(storage->host_range());
  return object;
}

ObjectPtr Model::add_view(const void* handle, const char* noun, const MemObject& parent, Range extent,
                          const Origin& origin) {
  ObjectPtr object = make_object(parent.storage, extent, noun + (" " + std::to_string(++object_count_)), origin);
  object->kernels_read = parent.kernels_read;
  object->kernels_write = parent.kernels_write;
  object->host_reads = parent.host_reads;
  object->host_writes = parent.host_writes;
  object->context = parent.context;
  object->pinned = parent.pinned;
  object->opaque = parent.opaque;
  object->undescribed = parent.undescribed;
  objects.add(handle, object);
  return object;
}

void Model::object_released(MemObject& object) {
  Storage& storage = *object.storage;
  if (--storage.live_objects > 0) return;
  forget_copied_source(storage);
  storage.kernel_shadow = nullptr;
  if (storage.pending_uses == 0) unindex_host_storage(storage);
}

void Model::object_revived(MemObject& object) { ++object.storage->live_objects; }

const std::vector<NodePtr>& Model::last_users_of(const MemObject& object) {
  return object.is_root ? object.storage->last_users : object.last_users;
}

std::span<const NodePtr> Model::indirect_users_of(const MemObject& block) const {
  if (!block.storage->usm) return {};
  const std::vector<NodePtr>& all = indirect_users_[index_of(*block.storage->usm)];
  return {std::ranges::upper_bound(all, block.storage->last_command_before, {}, &Node::id), all.end()};
}

void Model::tidy_indirect_users_of(const MemObject& block, bool keeps_handed_over) {
  const auto count = std::ssize(indirect_users_of(block));
  if (count == 0) return;
  std::vector<NodePtr>& all = indirect_users_[index_of(*block.storage->usm)];
  const auto is_done = [&](const NodePtr& node) {
    return !node->pending() || (as_command(node).handed_over && !keeps_handed_over);
  };
  all.erase(std::remove_if(all.end() - count, all.end(), is_done), all.end());
}

ObjectPtr Model::add_svm(Range bytes, Storage::Kind kind, const Origin& origin, const char* noun) {
  ObjectPtr block = make_root(noun, ++object_count_, bytes.size(), origin);
  Storage& storage = *block->storage;
  storage.kind = kind;
  storage.host = bytes.begin;
  storage.svm_block = block;
  storage.last_command_before = order.last_id();
  ++svm_changes;
  forget_freed_svm(bytes);
  index_host_storage(block->storage);
  svm_blocks.add(reinterpret_cast<const void*>(bytes.begin), block);
  return block;
}

ObjectPtr Model::svm_at(std::uintptr_t address) const {
  const StoragePtr storage = host_storages.find(Range::of(address, 1), [](const auto& s) { return s->is_svm(); });
  return storage ? storage->svm_block.lock() : nullptr;
}

void Model::forget_freed_svm(Range reused) {
  while (const StoragePtr storage = freed_svm.find(reused)) unindex_host_storage(*storage);
}

StoragePtr Model::freed_svm_at(std::uintptr_t address) const {
  return has_unknown_memory ? nullptr : freed_svm.find(Range::of(address, 1));
}

void Model::svm_freed(const ObjectPtr& block, const Origin& origin) {
  const StoragePtr& storage = block->storage;
  unindex_host_storage(*storage);
  storage->freed = origin;
  storage->kernel_shadow = nullptr;
  ++svm_changes;
  storage->position = freed_svm.insert(storage->host_range(), storage);
  while (const MapPtr map = storage->maps.find(block->extent)) drop_map(*map);
  freed_svm_order_.push_back(block);
  if (freed_svm_order_.size() > kRememberedSvmFrees) {
    unindex_host_storage(*freed_svm_order_.front()->storage);
    freed_svm_order_.pop_front();
  }
  const auto* const handle = reinterpret_cast<const void*>(storage->host);
  if (svm_blocks.find(handle) == block) svm_blocks.remove(handle);
}

void Model::free_svm_unless_gated(const Command& command) {
  if (command.kind != Command::Kind::svm_free || command.gated()) return;
  for (const Access& access : command.accesses) {
    if (!access.object->storage->freed) svm_freed(access.object, command.origin);
  }
}

void Model::index_host_storage(const StoragePtr& storage) {
  storage->position = host_storages.insert(storage->host_range(), storage);
}

void Model::unindex_host_storage(Storage& storage) {
  const auto position = std::exchange(storage.position, std::nullopt);
  if (position) (storage.is_svm() && storage.freed ? freed_svm : host_storages).erase(*position);
}

void Model::add_copied_source(Storage& storage, Range bytes, std::uint64_t checksum) {
  forget_copied_sources(bytes);
  storage.copied_source = std::make_unique<CopiedSource>(CopiedSource{bytes, checksum});
  storage.copied_source->position = copied_sources.insert(bytes, &storage);
}

void Model::forget_copied_source(Storage& storage) {
  if (const auto source = std::move(storage.copied_source)) copied_sources.erase(source->position);
}

void Model::forget_copied_sources(Range bytes) {
  while (Storage* storage = copied_sources.find(bytes)) forget_copied_source(*storage);
}

void Model::host_memory_gone(Range bytes, const Origin& origin) {
  while (const StoragePtr storage = host_storages.find(bytes, [](const auto& s) { return !s->is_svm(); })) {
    unindex_host_storage(*storage);
    storage->freed = origin;
  }
  forget_host_accesses(bytes);
  forget_copied_sources(bytes);
  std::erase_if(polled_results, [&](const PolledResult& result) { return result.bytes.overlaps(bytes); });
}

void Model::forget_host_accesses(Range bytes) {
  host_accesses.forget_all(bytes, [&](const HostAccess& access) { return access.bytes.overlaps(bytes); });
}

void Model::host_stored(const Touch& touch) {
  host_storages.for_each(touch.bytes, [&](const StoragePtr& storage) {
    if (!storage->host_copy) return;
    const Range bytes = (touch.bytes & storage->host_range()) - storage->host;
    const auto takes_it = [&](const MapPtr& map) { return map->open_to_host() && map->bytes.overlaps(bytes); };
    if (!storage->maps.find(bytes, takes_it)) storage->host_copy->changed_on_host({bytes, touch.origin});
  });
}

}  // namespace clsan::model
