#include "layer/watching/source_guards.h"

#include "watch/signals.h"

namespace clsan::layer {
namespace {

// A shared guard lasts as long as its last user, so it must cover nothing that is not that user's.
bool lies_within(const std::vector<Range>& pages, const model::HostAccess& source) {
  const Range bounds = source.bytes.bounds();
  const Range allowed{bounds.begin, bounds.end == source.block.end ? watch::page_ceiling(bounds.end) : bounds.end};
  return allowed.contains(Range{pages.front().begin, pages.back().end}) &&
         std::ranges::all_of(pages, [&](Range run) { return source.bytes.covers(run & bounds); });
}

}  // namespace

std::shared_ptr<SourceGuards::Guard> SourceGuards::make(const model::HostAccess& source, std::uintptr_t stack_pointer) {
  std::vector<Range> pages = equipment_.guardable_pages(source.bytes, source.block, stack_pointer);
  auto permit = pages.empty() ? nullptr : equipment_.permit();
  if (!permit) return nullptr;
  auto guard = std::make_shared<Guard>(Guard{std::move(pages), std::move(permit)});
  guard->position = guards_.insert({guard->pages.front().begin, guard->pages.back().end}, guard);
  if (std::ranges::all_of(guard->pages, [](Range run) { return watch::protect(run, Protection::read_only); }))
    return guard;
  equipment_.count(Unwatched::kernel_refused);
  lift(*guard);
  return nullptr;
}

std::shared_ptr<SourceGuards::Guard> SourceGuards::acquire(const model::HostAccess& source,
                                                           std::uintptr_t stack_pointer) {
  if (source.bytes.row(0).size() < watch::kPageSize) return nullptr;
  std::shared_ptr<Guard> guard = guards_.find(source.bytes.bounds());
  if (guard && !lies_within(guard->pages, source)) return nullptr;
  if (!guard) guard = make(source, stack_pointer);
  if (guard) ++guard->users;
  return guard;
}

void SourceGuards::release(Guard& guard) {
  if (--guard.users == 0) lift(guard);
}

void SourceGuards::lift(Guard& guard) {
  if (!guard.permit) return;
  for (const Range pages : guard.pages) watch::protect(pages, Protection::open);
  watch::note_guard_lifted();
  guard.permit = nullptr;
  guards_.erase(guard.position);
}

void SourceGuards::lift(Range bytes) {
  while (const std::shared_ptr<Guard> guard = guards_.find(bytes)) lift(*guard);
}

bool SourceGuards::forbid_store(Range bytes) const {
  const auto covers = [&](const std::shared_ptr<Guard>& guard) {
    return std::ranges::any_of(guard->pages, [&](Range pages) { return pages.overlaps(bytes); });
  };
  return guards_.find(bytes, covers) != nullptr;
}

}  // namespace clsan::layer
