#pragma once

#include <unordered_map>

#include "layer/watching/map_watcher.h"
#include "layer/watching/storage_watcher.h"
#include "layer/watching/transfer_watcher.h"
#include "watch/signals.h"

namespace clsan::layer {

struct Hit {
  watch::Fault fault;
  int thread = 0;
  bool inside_driver = false;
  bool thread_uses_opencl = false;
  const model::Origin* callback = nullptr;
  bool loads_exactly = true;
  model::Origin origin;
};

// How a command must differ on its way to the driver, so that the driver meets no guard.
struct Redirection {
  std::array<std::uintptr_t, 2> offsets{};  // for its host pointers in order, or for the pointer that it unmaps
  std::vector<model::CommandPtr> must_land;
  bool wants_event = false;
};

// Keeps the guards, watchpoints and checksums on host memory in step with the model, and has touches judged.
// They only say when to look: the verdict on a touch comes from the model alone. Everything here needs the lock.
class HostWatcher {
 public:
  HostWatcher(model::Model& model, const report::Options& options) : equipment_(model, options) {}

  bool enabled() const { return equipment_.enabled(); }
  Equipment& equipment() { return equipment_; }

  // The start of an OpenCL call.
  void calling(const model::Origin& call, std::uintptr_t stack_pointer, Findings& out);

  // A command's way: it is either refused, or accepted and in the end completed.
  Redirection starting(model::Command& command, std::uintptr_t stack_pointer, Findings& out);
  void refused(model::Command& command);
  void mapped(const model::MapPtr& map, std::uint32_t site);
  void accepted(model::Command& command, std::uintptr_t stack_pointer);
  void waiting_for(const model::Nodes& awaited) { transfers_.waiting_for(awaited); }
  void completed(const std::vector<model::NodePtr>& nodes, Findings& out);
  void settle();

  // A map with no view is the driver's own memory, on which no guard may be put.
  void mapped_in_place(Range bytes);
  void unmapped_in_place(std::uintptr_t pointer);

  void gate_opened(const std::vector<model::NodePtr>& nodes, Findings& out);
  void land(const model::Command& command);
  void let_go(const model::Command& command);

  // Before completing commands that only a status query has shown to be finished; and after a real wait.
  void polled(const model::Nodes& nodes, const model::Origin& query);
  void watch_polled();
  void forget_polled();

  StorageWatcher::Backing back(Range bytes, std::optional<std::uint32_t> site, std::uintptr_t stack_pointer,
                               bool may_guard);
  void created(const model::StoragePtr& storage, const StorageWatcher::Backing& backing);
  void supplied(const model::Storage& storage, std::shared_ptr<watch::SharedPages> pages) {
    maps_.supplied(storage, std::move(pages));
  }
  void copied_from(model::Storage& storage, Range source);
  void object_released(const model::MemObject& object);
  void svm_ending(const model::Storage& storage);

  bool concerns(Range bytes) const;
  bool hit(const Hit& hit, Findings& out);
  void touched(const model::Touch& touch, Findings& out);
  void memory_ending(Range bytes, const model::Origin& origin, bool keep_contents, Findings& out);
  void leave_alone(Range bytes);

  void stop(const std::string& cause);
  void exiting(Findings& out) { transfers_.exiting(out); }
  void thread_ended() { equipment_.watchpoints.thread_ended(); }
  bool shares_memory_with_children() const { return storages_.has_twins() || maps_.has_aliases(); }
  void after_fork_in_child();
  void summarise(report::Summary& summary) const { equipment_.summarise(summary); }

 private:
  struct CopiedSource {
    CopiedSource(Range bytes, std::shared_ptr<Equipment::Frame> frame)
        : filtered(program_memory, bytes), frame(std::move(frame)) {}

    watch::FilterEntry filtered;
    std::shared_ptr<Equipment::Frame> frame;
  };

  bool forbids(Range bytes, bool store) const;
  bool watchpoint_hit(const Hit& hit, Findings& out);
  void end_frames(int thread, std::uintptr_t stack_pointer, const model::Origin& noticed, Findings& out);
  void forget_memory(Range bytes, const model::Origin& origin, bool keep_contents);
  void ended(model::Command& command, bool ran, Findings& out);
  void close_map(const model::Map& map);
  void check_copied_sources(const model::Command& launch, Findings& out);

  Equipment equipment_;
  model::Model& model_ = equipment_.model;
  MapWatcher maps_{equipment_};
  StorageWatcher storages_{equipment_};
  TransferWatcher transfers_{equipment_};
  std::unordered_map<const model::Command*, std::vector<model::StoragePtr>> held_by_host_side_;
  std::unordered_map<const model::Storage*, CopiedSource> copied_sources_;
  RangeIndex<bool> drivers_memory_;
  std::unordered_multimap<std::uintptr_t, RangeIndex<bool>::Position> maps_in_place_;
  std::deque<watch::FilterEntry> polled_;
  std::vector<std::pair<Footprint, bool>> changed_in_views_;
  std::size_t svm_commands_ = 0;
  unsigned ignored_traps_ = 0;
};

}  // namespace clsan::layer
