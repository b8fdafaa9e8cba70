#include "watch/shared_pages.h"

#include <cstring>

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

std::shared_ptr<SharedPages> SharedPages::make(std::size_t size, std::uintptr_t like) {
  auto pages = std::make_shared<SharedPages>();
  pages->room_ = Reservation(size, like);
  return !pages->range().empty() && map_shared(pages->range()) ? pages : nullptr;
}

std::shared_ptr<SharedPages> SharedPages::twin_of(Range pages) {
  std::shared_ptr<SharedPages> twin = make(pages.size(), pages.begin);
  if (!twin) return nullptr;
  const Range shared = twin->range();
  madvise(pointer(shared.begin), shared.size(), MADV_POPULATE_WRITE);
  std::memcpy(pointer(shared.begin), pointer(pages.begin), pages.size());
  // Moved if it can be, so that the pages count once towards the resident size.
  if (can_move_shared_pages() ? move_pages(shared, pages.begin) : alias_pages(shared, pages.begin)) return twin;
  make_private(pages, shared.begin);
  return nullptr;
}

}  // namespace clsan::watch
