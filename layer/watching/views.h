#pragma once

#include <deque>

#include "layer/watching/resources.h"
#include "watch/page_filter.h"
#include "watch/shadow.h"
#include "watch/shared_memory.h"

namespace clsan::layer {

// The program's own addresses for a map, with inaccessible room around them.
struct View {
  watch::Reservation room;
  Range pages;
  std::array<Guard, 2> margins;
  Guard guard;  // of `pages`
  std::optional<watch::FilterEntry> filtered;
  RangeIndex<model::MapPtr>::Position position;
  std::uint32_t site = 0;
  Range aliased;                                // the driver's pages, if `pages` is a second mapping of them
  std::weak_ptr<watch::SharedMemory> supplied;  // if those are clsan's
  bool populated = false;
  bool reused = false;
};

// Makes views, and keeps those of ended maps: for a while with their memory, to be used again, and then as addresses
// alone, at which a stale pointer is still caught. One that is pinned is left as it is.
class Views {
 public:
  static constexpr std::size_t kLargestCopied = 64 << 20;

  struct Wish {
    model::MapPtr map;  // still at the driver's address
    std::uint32_t site;
    std::shared_ptr<watch::SharedMemory> supplied;
  };

  explicit Views(Resources& resources) : resources_(resources) {}

  // Null, and counted, if there is no room. The caller sets its guard.
  std::unique_ptr<View> take(const Wish& wish);
  void give_back(std::unique_ptr<View> view);
  // No map of this memory is to come, and an alias would keep it alive.
  void forget(const std::shared_ptr<watch::SharedMemory>& supplied);

 private:
  using Queue = std::deque<std::unique_ptr<View>>;

  std::unique_ptr<View> reuse(const Wish& wish, Range aliased);
  std::unique_ptr<View> make(const Wish& wish, Range aliased);
  bool is_pinned(const View& view) const { return resources_.table.pins().names(view.room.range()); }
  std::unique_ptr<View> take_warm(const Queue::iterator& at);
  void cool(std::unique_ptr<View> view);
  bool drop_oldest();

  Resources& resources_;
  Queue warm_;
  Queue cold_;
  std::size_t live_copied_bytes_ = 0;
  std::size_t warm_copied_bytes_ = 0;
  std::size_t warm_aliased_bytes_ = 0;
  std::size_t cold_bytes_ = 0;
};

}  // namespace clsan::layer
