#pragma once

#include <unordered_map>

#include "layer/watching/deliveries.h"
#include "layer/watching/slack.h"
#include "layer/watching/views.h"

namespace clsan::layer {

// Gives each map of an ordinary object a view, joined to the driver's memory by a shadow.
//
// In a copy, the map is a read with a delivery, and the unmap passes the bytes back. In between, the view is memory of
// the program's like any other.
class Maps {
 public:
  Maps(Resources& resources, Deliveries& deliveries) : resources_(resources), deliveries_(deliveries) {}

  // The driver has mapped `map->host`, which moves to a view if there is room. Returns its delivery, if it needs one.
  DeliveryPtr mapped(model::Command& command);
  // A map with no view is the driver's own memory, and pinned until its unmap.
  void mapped_in_place(Range bytes);
  void unmapped_in_place(std::uintptr_t pointer);
  bool any_in_place(Range bytes) const { return in_place_bytes_.any_in(bytes); }
  // Brings the view in step with the model. Idempotent.
  void advance(const model::Map& map);

  struct Unmapping {
    std::uintptr_t offset = 0;  // to the driver's address
    bool must_be_held = false;  // until pass_back() has run at its place
  };
  Unmapping unmapping(const model::Command& unmap, std::vector<DueData>& deliver_first, Findings& out);
  bool is_held(const model::Command& unmap);
  void pass_back(const model::Command& unmap, bool may_run);

  // The offset to the driver's address, if the bytes are in a live view that shares the driver's pages. Else zero.
  std::uintptr_t offset_for_transfer(Range bytes);
  // A finding is about these bytes.
  void misused(Range bytes);
  // A command on an object that is mapped is wrong, but should find and leave what it would without clsan.
  void command_starting(const model::Command& command);
  void command_ended(const model::Command& command);

  // Whether a buffer from this site is worth storage that can be mapped twice.
  bool wants_supplied(std::uint32_t site, std::size_t size) const;
  void supplied(const model::Storage& storage, std::shared_ptr<watch::SharedMemory> memory);
  bool has_supplied() const { return !supplied_.empty(); }
  void storage_released(const model::Storage& storage);

  bool empty() const { return entries_.empty() && in_place_.empty(); }
  bool has_aliases() const;
  // Until make_private_after_fork(). False if some store would get through.
  bool stop_stores_to_aliases();
  void make_private_after_fork();
  void verify_all() const;

 private:
  enum class State : std::uint8_t {
    waiting,  // for the program to synchronise with the map
    open,
    ending,  // the unmap is on its way
    ended,
  };

  struct Entry {
    model::MapPtr map;
    std::unique_ptr<View> view;
    std::shared_ptr<watch::Shadow> shadow;  // null once the driver's side may be gone
    DeliveryPtr delivery;                   // of a copy
    std::uintptr_t offset = 0;              // to the driver's address
    Protection permitted = Protection::none;
    State state = State::waiting;
    Slack slack;
    Turns::Need steps;  // in place of that
    std::uint64_t changes_when_opened = 0;
    const model::Command* held_unmap = nullptr;
    std::optional<std::pair<std::uint64_t, const model::Command*>> lent;  // its checksum, to a command that is wrong
    bool misused = false;
  };

  static State state_of(const model::Map& map);
  static Protection permitted(const model::Map& map);
  Entry* entry_of(const model::Map& map);
  const Entry* entry_at(std::uintptr_t address) const;
  void watch_slack(Entry& entry);
  void check_slack(Entry& entry, const model::Origin& unmap, Findings& out);
  void to_driver(Entry& entry);
  std::vector<Range> shared_in_place() const;
  template <class Visit>
  void for_each_open_copy(const model::Command& command, Visit visit);

  Resources& resources_;
  Deliveries& deliveries_;
  Views views_{resources_};
  std::unordered_map<const model::Map*, Entry> entries_;
  std::unordered_map<const model::Storage*, std::shared_ptr<watch::SharedMemory>> supplied_;
  std::unordered_multimap<std::uintptr_t, Pin> in_place_;
  RangeCounts in_place_bytes_;
  std::unordered_map<std::uint32_t, unsigned> supplied_and_released_;  // by the site that made them
};

}  // namespace clsan::layer
