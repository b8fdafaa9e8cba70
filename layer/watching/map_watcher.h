#pragma once

#include <deque>
#include <unordered_map>

#include "layer/watching/equipment.h"
#include "watch/view.h"

namespace clsan::layer {

// Gives each map of an ordinary object a view, and keeps the view's guards and contents in step with the model.
class MapWatcher {
 public:
  explicit MapWatcher(Equipment& equipment) : equipment_(equipment) {}

  // The driver has mapped `map.host`. If it gets a view, `map.host` moves there.
  void mapped(const model::MapPtr& map, std::uint32_t site);
  void ready(const model::Map& map);

  // Before the unmap reaches the driver, whose address may go at any time after. Returns the offset to that address.
  std::uintptr_t unmapping(const model::Map& map, const model::Command& unmap, bool gated, Findings& out);
  void unmap_refused(const model::Map& map);
  void unmapped(const model::Map& map);

  // The offset to the driver's address, if the bytes are in a live view.
  std::optional<std::uintptr_t> transfer_starting(const Footprint& bytes);
  void transfer_changed(const Footprint& bytes, bool filled);

  // The driver is about to use the memory of the object.
  void driver_needs(const model::Storage& storage);

  // A command on an object that is mapped is wrong, but should find and leave what it would without clsan.
  void flush_views_of(const model::Access& access);
  void refresh_views_of(const model::Access& access);
  void flush_gated_sources(const Footprint& bytes);

  bool forbids(Range bytes, bool store) const;
  void open(Range bytes);
  void open_for_good(Range bytes);
  void guard_again();

  void supplied(const model::Storage& storage, std::shared_ptr<watch::SharedPages> pages) {
    supplied_[&storage] = std::move(pages);
  }
  void object_released(const model::MemObject& object);
  bool has_aliases() const;
  void after_fork_in_child();

 private:
  struct Entry {
    model::MapPtr map;
    std::unique_ptr<watch::View> view;
    std::unique_ptr<Equipment::Permit> permit;
    std::optional<watch::FilterEntry> filtered;
    RangeIndex<model::MapPtr>::Position position;
    std::uint32_t site = 0;
    std::optional<std::uint64_t> quiet_since;  // the storage's count of writes when the slack was remembered
    bool closing = false;
    bool opened = false;
    bool escaped = false;
  };

  Entry* entry_of(const model::Map& map) const;
  Entry* entry_at(std::uintptr_t address) const;
  std::unique_ptr<Entry> take_for_reuse(const watch::View::Shape& shape, std::uint32_t site);
  void guard(Entry& entry);
  void push(Entry& entry, const Footprint& bytes);
  void check_slack(const Entry& entry, const model::Origin& unmap, Findings& out) const;
  void cool(Entry* entry);
  template <class Visit>
  void for_each_copy_of(const model::Access& access, Visit visit);

  Equipment& equipment_;
  std::unordered_map<const model::Map*, std::unique_ptr<Entry>> entries_;

  std::unordered_map<const model::Storage*, std::shared_ptr<watch::SharedPages>> supplied_;

  // Closed views. Warm ones keep their memory for reuse; cold ones only their addresses.
  std::deque<Entry*> warm_;
  std::deque<Entry*> cold_;
  std::size_t warm_bytes_ = 0;
  std::size_t cold_bytes_ = 0;
  std::vector<std::uintptr_t> opened_;
};

}  // namespace clsan::layer
