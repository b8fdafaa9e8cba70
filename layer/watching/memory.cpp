// The part of HostWatcher that follows the memory behind objects, from their creation to its end.
#include "layer/watching/host_watcher.h"
#include "watch/checksum.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

constexpr Range kEverywhere{0, UINTPTR_MAX};
constexpr std::size_t kMaxCopiedSources = 256;
constexpr std::size_t kSampledBytes = 256 << 10;
constexpr unsigned kSampledLaunches = 8;

Range sample_of(Range source) { return source & Range::of(source.begin, kSampledBytes); }

}  // namespace

StorageWatcher::Backing HostWatcher::back(Range bytes, std::optional<std::uint32_t> site, std::uintptr_t stack_pointer,
                                          bool may_guard) {
  if (!equipment_.options.watch_host) return {};
  const bool in_view = model_.views.find(Range::of(bytes.begin, 1)) != nullptr;
  const bool in_transfer = model_.host_accesses.find(bytes, [](const model::Access&) { return true; });
  maps_.open_for_good(bytes);
  transfers_.open(bytes);
  return storages_.back(bytes, site, stack_pointer, may_guard && enabled() && !in_view && !in_transfer);
}

void HostWatcher::created(const model::StoragePtr& storage, const StorageWatcher::Backing& backing) {
  if (enabled()) storages_.created(storage, backing);
}

void HostWatcher::copied_from(model::Storage& storage, Range source) {
  if (!enabled() || heap_hooks() != HeapHooks::complete) return;
  if (model_.views.find(source) || model_.host_storages.find(source)) return;
  if (copied_sources_.size() >= kMaxCopiedSources) return;
  watch::hold_fault_signals();
  const auto sum = watch::checksum(sample_of(source));
  if (!sum) return;
  model_.add_copied_source(storage, source, *sum);
  copied_sources_.erase(&storage);
  copied_sources_.emplace(std::piecewise_construct, std::tuple(&storage),
                          std::tuple(source, equipment_.follow_frame(source)));
}

void HostWatcher::check_copied_sources(const model::Command& launch, Findings& out) {
  for (const model::Access& access : launch.accesses) {
    model::Storage& storage = *access.object->storage;
    model::CopiedSource* source = storage.copied_source.get();
    if (!source) continue;
    const auto sum = watch::checksum(sample_of(source->bytes));
    if (sum && std::exchange(source->checksum, *sum) != *sum && source->launches > 0) {
      ++source->changes;
      rules::check_copied_source(storage, launch.origin, out);
    }
    if (sum && ++source->launches < kSampledLaunches) continue;
    model_.forget_copied_source(storage);
    copied_sources_.erase(&storage);
  }
}

void HostWatcher::object_released(const model::MemObject& object) {
  maps_.object_released(object);
  if (object.storage->live_objects > 0) return;
  storages_.forget(*object.storage);
  copied_sources_.erase(object.storage.get());
}

void HostWatcher::svm_ending(const model::Storage& storage) {
  transfers_.open(storage.host_range());
  // The driver frees it with the program's free(), and the rule on SVM has had its say.
  model_.forget_host_accesses(storage.host_range());
  storages_.memory_ending(storage.host_range(), false);
}

void HostWatcher::forget_memory(Range bytes, const model::Origin& origin, bool keep_contents) {
  transfers_.open(bytes, true);
  storages_.memory_ending(bytes, keep_contents);
  model_.copied_sources.for_each(bytes, [&](const model::Storage* storage) { copied_sources_.erase(storage); });
  const std::size_t polled = model_.polled_results.size();
  model_.host_memory_gone(bytes, origin);
  if (model_.polled_results.size() != polled) forget_polled();
}

void HostWatcher::memory_ending(Range bytes, const model::Origin& origin, bool keep_contents, Findings& out) {
  rules::check_memory_gone(bytes, model_, origin, false, out);
  forget_memory(bytes, origin, keep_contents);
}

void HostWatcher::end_frames(int thread, std::uintptr_t stack_pointer, const model::Origin& noticed, Findings& out) {
  for (const Range bytes : equipment_.ended_frames(thread, stack_pointer)) {
    rules::check_memory_gone(bytes, model_, noticed, true, out);
    forget_memory(bytes, noticed, false);
  }
}

void HostWatcher::leave_alone(Range bytes) {
  transfers_.open(bytes);
  storages_.open(bytes, true);
  // A twin that an object still uses must stay shared, or the object would lose its storage.
  if (!model_.host_storages.find(bytes)) storages_.dissolve_twins(bytes, true);
}

void HostWatcher::stop(const std::string& cause) {
  equipment_.stop(cause);
  forget_polled();
  transfers_.open(kEverywhere);
  storages_.open(kEverywhere, true);
  for (const auto& [pointer, map] : model_.live_maps()) {
    if (map->ready()) maps_.open(map->host.bounds());
  }
}

void HostWatcher::after_fork_in_child() {
  watch::forget_thread_id_after_fork();
  watch::forget_area_source();
  equipment_.watchpoints.forget_after_fork();
  stop("this process was forked from one that uses OpenCL");
  storages_.dissolve_twins(kEverywhere, true);
  maps_.after_fork_in_child();
}

}  // namespace clsan::layer
