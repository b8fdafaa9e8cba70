#include "layer/watching/views.h"

#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "watch/areas.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kSmallestAliased = 64 << 10;
constexpr std::size_t kMaxLiveCopiedBytes = 128 << 20;
constexpr std::size_t kLeastMargin = 64 << 10;
constexpr std::size_t kLargestMargin = std::size_t{1} << 30;

constexpr std::size_t kMaxWarm = 64;
constexpr std::size_t kMaxWarmCopiedBytes = 20 << 20;
// They cost no memory, but count in the resident size once more.
constexpr std::size_t kMaxWarmAliasedBytes = 256 << 20;
constexpr std::size_t kMaxCold = 2048;
constexpr std::size_t kMaxColdBytes = std::size_t{64} << 30;

// How many later maps from the same call site must have ended before a view is used again.
std::size_t quarantine(std::size_t size) { return size > (256 << 10) ? 1 : 8; }

Range driver_pages(const Views::Wish& wish) { return watch::pages_around(wish.map->extent()); }

std::size_t margin(std::size_t overrun) {
  return watch::page_ceiling(std::min(overrun, kLargestMargin)) + watch::page_size();
}
std::size_t margin_before(const model::Map& map) { return margin(map.bytes.start()); }
// An index that is meant for the whole object can reach its length past the end of the map.
std::size_t margin_after(const model::Map& map) { return margin(std::max(map.object->storage->size, kLeastMargin)); }

bool can_alias(const Views::Wish& wish) {
  const Range bytes = wish.map->extent();
  if (bytes.size() < kSmallestAliased) return false;
  if (wish.supplied && wish.supplied->range().contains(bytes)) return true;
  if (!heap_block_at(bytes.begin).empty()) return false;
  const std::optional<watch::Area> area = watch::area_at(bytes.begin);
  return area && area->shared && area->writable && area->range.contains(bytes);
}

}  // namespace

std::unique_ptr<View> Views::take(const Wish& wish) {
  if (!resources_.may_add_guards(1)) return nullptr;
  const Range aliased = can_alias(wish) ? driver_pages(wish) : Range{};
  const std::size_t copied = aliased.empty() ? driver_pages(wish).size() : 0;
  const bool may_copy = live_copied_bytes_ + copied <= kMaxLiveCopiedBytes;
  std::unique_ptr<View> view = may_copy ? reuse(wish, aliased) : nullptr;
  if (!view && may_copy) view = make(wish, aliased);
  if (!view) {
    exceeded(Budget::views);
    return nullptr;
  }
  if (view->aliased.empty()) live_copied_bytes_ += view->pages.size();
  view->position = resources_.model.views.insert(view->room.range(), wish.map);
  return view;
}

// Only by the same call site, so that a stale pointer is still blamed on the right lines.
std::unique_ptr<View> Views::reuse(const Wish& wish, Range aliased) {
  const auto same_site = [&](const std::unique_ptr<View>& view) { return view->site == wish.site; };
  const auto fits = [&](const View& view) {
    const Range needed{view.pages.begin - margin_before(*wish.map), view.pages.end + margin_after(*wish.map)};
    return view.pages.size() == driver_pages(wish).size() && view.room.range().contains(needed) &&
           view.aliased == aliased && (aliased.empty() || (wish.supplied && view.supplied.lock() == wish.supplied));
  };
  std::size_t left = std::ranges::count_if(warm_, same_site);
  for (auto at = warm_.begin(); left > quarantine(wish.map->host.size()); ++at) {
    if (!same_site(*at)) continue;
    --left;
    if (!fits(**at) || is_pinned(**at)) continue;
    std::unique_ptr<View> view = take_warm(at);
    --resources_.ended_views;
    resources_.model.views.erase(view->position);
    if (!std::exchange(view->reused, true)) watch::PageTable::keep_apart(view->pages);
    return view;
  }
  return nullptr;
}

std::unique_ptr<View> Views::make(const Wish& wish, Range aliased) {
  watch::PageTable& table = resources_.table;
  const Range theirs = driver_pages(wish);
  if (aliased.empty() && theirs.size() > kLargestCopied) return nullptr;
  const std::size_t before = margin_before(*wish.map);
  const std::size_t size = before + theirs.size() + margin_after(*wish.map);
  while (!resources_.has_address_space_for(size)) {
    if (cold_.empty() && !warm_.empty()) cool(take_warm(warm_.begin()));
    if (drop_oldest()) continue;
    exceeded(Budget::address_space);
    return nullptr;
  }

  auto view = std::make_unique<View>();
  view->room = table.reserve(size, theirs.begin - before);
  const Range room = view->room.range();
  if (room.empty()) return nullptr;
  view->pages = Range::of(room.begin + before, theirs.size());
  if (!aliased.empty() && table.alias(aliased, view->pages.begin)) {
    view->aliased = aliased;
    if (wish.supplied && wish.supplied->range().contains(aliased)) view->supplied = wish.supplied;
    // A driver's own staging memory is resident, and this is quicker than a fault on each page.
    view->populated = view->supplied.expired() && aliased.size() <= kLargestCopied;
    if (view->populated) watch::PageTable::populate(view->pages);
  } else if (!aliased.empty() && (theirs.size() > kLargestCopied || !table.map_fresh(view->pages))) {
    return nullptr;
  }
  view->margins = {table.guard_dead({room.begin, view->pages.begin}), table.guard_dead({view->pages.end, room.end})};
  view->filtered.emplace(view_memory, room);
  view->site = wish.site;
  return view;
}

std::unique_ptr<View> Views::take_warm(const Queue::iterator& at) {
  std::unique_ptr<View> view = std::move(*at);
  warm_.erase(at);
  (view->aliased.empty() ? warm_copied_bytes_ : warm_aliased_bytes_) -= view->pages.size();
  return view;
}

void Views::give_back(std::unique_ptr<View> view) {
  ++resources_.ended_views;
  if (view->aliased.empty()) live_copied_bytes_ -= view->pages.size();
  view->guard = resources_.table.guard_dead(view->pages);
  // An alias would keep alive memory that the driver has given up.
  if (!view->aliased.empty() && view->supplied.expired()) return cool(std::move(view));
  (view->aliased.empty() ? warm_copied_bytes_ : warm_aliased_bytes_) += view->pages.size();
  warm_.push_back(std::move(view));
  while (warm_.size() > kMaxWarm || warm_copied_bytes_ > kMaxWarmCopiedBytes ||
         warm_aliased_bytes_ > kMaxWarmAliasedBytes)
    cool(take_warm(warm_.begin()));
}

void Views::forget(const std::shared_ptr<watch::SharedMemory>& supplied) {
  const auto aliases_it = [&](const std::unique_ptr<View>& view) { return view->supplied.lock() == supplied; };
  for (auto at = warm_.end(); (at = std::ranges::find_if(warm_, aliases_it)) != warm_.end();) cool(take_warm(at));
}

void Views::cool(std::unique_ptr<View> view) {
  if (!is_pinned(*view)) resources_.table.discard(view->room.range());
  cold_bytes_ += view->room.range().size();
  cold_.push_back(std::move(view));
  while ((cold_.size() > kMaxCold || cold_bytes_ > kMaxColdBytes) && drop_oldest()) {
  }
}

bool Views::drop_oldest() {
  if (cold_.empty()) return false;
  std::unique_ptr<View> oldest = std::move(cold_.front());
  cold_.pop_front();
  if (is_pinned(*oldest)) {
    cold_.push_back(std::move(oldest));
    return false;
  }
  exceeded(Budget::old_views);
  --resources_.ended_views;
  cold_bytes_ -= oldest->room.range().size();
  resources_.model.views.erase(oldest->position);
  return true;
}

}  // namespace clsan::layer
