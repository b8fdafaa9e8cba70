#include "watch/shared_pages.h"

#include <cstring>
#include <utility>

namespace clsan::watch {

namespace {

// They cost no memory, but count twice in the resident size.
constexpr std::size_t kMostMappedTwice = 32 << 20;

}  // namespace

SharedPages::~SharedPages() {
  --alive_;
  mapped_twice_ -= read_only_.range().size();
}

std::uintptr_t SharedPages::read_only_mapping() {
  if (read_only_.range().empty() && mapped_twice_ + range().size() <= kMostMappedTwice) {
    Reservation room(range().size(), range().begin);
    if (room.range().empty() || !alias_pages(range(), room.range().begin) ||
        !protect(room.range(), Protection::read_only))
      return 0;
    read_only_ = std::move(room);
    mapped_twice_ += range().size();
  }
  return read_only_.range().begin;
}

bool SharedPages::park(Range view, Range part) {
  // A twin closes because the driver is about to use it.
  if (is_twin_) return false;
  unpark();
  Reservation room(part.size(), part.begin);
  if (room.range().empty() || !move_pages(view, room.range().begin)) return false;
  parked_ = std::move(room);
  parked_part_ = part;
  return true;
}

bool SharedPages::take_parked(Range part, std::uintptr_t view) {
  if (parked_part_ != part) return false;
  parked_part_ = {};
  hand_over(std::exchange(parked_, {}).range(), view);
  return true;
}

void SharedPages::unpark() {
  if (parked_part_.empty()) return;
  const Reservation parked = std::move(parked_);
  const Range part = std::exchange(parked_part_, {});
  if (protect(parked.range(), Protection::open)) hand_over(parked.range(), part.begin);
}

std::shared_ptr<SharedPages> SharedPages::make(std::size_t size, std::uintptr_t like) {
  auto pages = std::make_shared<SharedPages>();
  pages->room_ = Reservation(size, like);
  return !pages->range().empty() && map_shared(pages->range()) ? pages : nullptr;
}

std::shared_ptr<SharedPages> SharedPages::twin_of(Range pages) {
  std::shared_ptr<SharedPages> twin = make(pages.size(), pages.begin);
  if (!twin) return nullptr;
  twin->is_twin_ = true;
  const Range shared = twin->range();
  madvise(pointer(shared.begin), shared.size(), MADV_POPULATE_WRITE);
  std::memcpy(pointer(shared.begin), pointer(pages.begin), pages.size());
  // Moved if it can be, so that the pages count once towards the resident size.
  if (can_move_shared_pages() ? move_pages(shared, pages.begin) : alias_pages(shared, pages.begin)) return twin;
  make_private(pages, shared.begin);
  return nullptr;
}

}  // namespace clsan::watch
