#include "watch/shared_pages.h"

#include <cstring>

namespace clsan::watch {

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
