#include "layer/watching/slack.h"

#include <array>
#include <cstring>

#include "watch/pages.h"

namespace clsan::layer {
namespace {

using watch::pointer;

constexpr auto kFilling = [] {
  std::array<char, watch::kPageSize> page{};
  page.fill('\xa5');
  return page;
}();

}  // namespace

// An overrun begins at the start of a gap, so one page of each is enough.
template <class Visit>
void Slack::for_each_part(Visit visit) const {
  std::uintptr_t from = pages_.begin;
  const auto gap_until = [&](Range next) {
    const Range gap = Range{from, next.begin} & Range::of(from, watch::kPageSize);
    if (!gap.empty()) visit(gap);
    from = next.end;
  };
  if (pages_.empty()) return;
  mapped_.for_each_row(gap_until);
  gap_until({pages_.end, pages_.end});
}

void Slack::fill(Range pages, const Footprint& mapped) {
  pages_ = pages;
  mapped_ = mapped;
  for_each_part([](Range part) { std::memcpy(pointer(part.begin), kFilling.data(), part.size()); });
}

void Slack::remember(Range pages, const Footprint& mapped) {
  pages_ = pages;
  mapped_ = mapped.bounds();
  for_each_part([&](Range part) { remembered_.insert(remembered_.end(), pointer(part.begin), pointer(part.end)); });
}

std::optional<std::uintptr_t> Slack::first_changed() const {
  std::optional<std::uintptr_t> changed;
  const char* before = remembered_.empty() ? kFilling.data() : remembered_.data();
  for_each_part([&](Range part) {
    const char* const now = pointer(part.begin);
    if (!changed && std::memcmp(now, before, part.size()) != 0)
      changed = address_of(std::mismatch(now, now + part.size(), before).first);
    if (!remembered_.empty()) before += part.size();
  });
  return changed;
}

}  // namespace clsan::layer
