#include "watch/view.h"

#include <array>
#include <cstring>
#include <utility>

#include "watch/signals.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kLargestCopied = 64 << 20;
constexpr std::size_t kLargestMargin = std::size_t{1} << 30;
constexpr char kCanary = '\xa5';

bool can_alias(const View::Shape& shape) {
  const Range bytes = shape.bytes.bounds();
  if (bytes.size() < View::kSmallestAliased || shape.on_heap) return false;
  if (shape.shared && shape.shared->range().contains(bytes)) return true;
  const std::optional<Area> area = area_at(bytes.begin);
  return area && area->shared && area->writable && area->range.contains(bytes);
}

std::size_t margin(std::size_t overrun) { return page_ceiling(std::min(overrun, kLargestMargin)) + kPageSize; }

// Goes through `a` and `b` in pieces, and tells of each whether they agree there.
template <class Same, class Differs>
void compare(const char* a, const char* b, std::size_t size, Same same, Differs differs) {
  constexpr std::size_t kPiece = 256;
  for (std::size_t at = 0; at < size; at += kPiece) {
    const std::size_t length = std::min(kPiece, size - at);
    if (std::memcmp(a + at, b + at, length) == 0) {
      same(at, length);
    } else {
      differs(at, length);
    }
  }
}

}  // namespace

std::unique_ptr<View> View::make(const Shape& shape) {
  const Range theirs = pages_around(shape.bytes.bounds());
  const std::size_t before = margin(shape.before);
  const std::size_t after = margin(shape.after);
  std::unique_ptr<View> view(new View);
  view->room_ = Reservation(before + theirs.size() + after, theirs.begin - before);
  if (view->reserved().empty()) return nullptr;

  const Range ours = Range::of(view->reserved().begin + before, theirs.size());
  if (can_alias(shape)) {
    view->aliased_ = alias_pages(theirs, ours.begin) && protect(ours, Protection::none);
    if (!view->aliased_ && !map_fresh(ours, Protection::none)) return nullptr;
  }
  if (!view->aliased_ && ours.size() > kLargestCopied) return nullptr;
  view->offset_ = theirs.begin - ours.begin;
  view->bytes_ = shape.bytes.moved_to(shape.bytes.start() - view->offset_);
  view->guard_ = PageGuard(ours, Protection::none, view->aliased_ ? theirs.begin : 0,
                           shape.shared && shape.shared->range().contains(theirs) ? shape.shared : nullptr);
  return view;
}

bool View::reuse(const Shape& shape) {
  const Range theirs = pages_around(shape.bytes.bounds());
  const bool fits = theirs.size() == pages().size() &&
                    reserved().contains(Range{pages().begin - margin(shape.before), pages().end + margin(shape.after)});
  if (aliased_ || surroundings_open_ || !fits || can_alias(shape)) return false;
  if (!std::exchange(reused_, true)) keep_apart(pages());
  offset_ = theirs.begin - pages().begin;
  bytes_ = shape.bytes.moved_to(shape.bytes.start() - offset_);
  attached_ = true;
  filled_ = false;
  return true;
}

bool View::forbids(Range range, bool store) const {
  return guard_.forbids(range, store) || (!surroundings_open_ && !pages().contains(range & reserved()));
}

template <class Visit>
void View::for_each_slack(Visit visit) const {
  std::uintptr_t from = pages().begin;
  if (aliased_) {
    visit(Range{from, bytes_.bounds().begin});
    return visit(Range{bytes_.bounds().end, pages().end});
  }
  bytes_.for_each_row([&](Range row) {
    visit(Range{from, row.begin});
    from = row.end;
  });
  visit(Range{from, pages().end});
}

void View::pull(const Footprint& part) {
  if (aliased_ || !attached_) return;
  guard_.apply(Protection::open);
  const bool first = !std::exchange(filled_, true);
  if (first) {
    given_.resize(pages().size());
    for_each_slack([](Range slack) { std::memset(pointer(slack.begin), kCanary, slack.size()); });
  }
  survive_faults([&] {
    (first ? bytes_ : part).for_each_row([&](Range row) {
      row = row & bytes_.bounds();
      char* const ours = pointer(row.begin);
      char* const given = given_.data() + (row.begin - pages().begin);
      const char* const theirs = pointer(for_driver(row.begin));
      const auto take = [&](std::size_t at, std::size_t length) {
        std::memcpy(ours + at, theirs + at, length);
        std::memcpy(given + at, ours + at, length);
      };
      if (first) return take(0, row.size());
      compare(ours, given, row.size(), take, [&](std::size_t at, std::size_t length) {
        for (std::size_t byte = at; byte < at + length; ++byte) {
          if (ours[byte] == given[byte]) take(byte, 1);
        }
      });
    });
  });
}

void View::push(const Footprint& part, bool driver_may_store) {
  if (aliased_ || !attached_ || !filled_) return;
  survive_faults([&] {
    part.for_each_row([&](Range row) {
      row = row & bytes_.bounds();
      const char* const ours = pointer(row.begin);
      char* const given = given_.data() + (row.begin - pages().begin);
      char* const theirs = pointer(for_driver(row.begin));
      const auto give = [&](std::size_t at, std::size_t length) {
        if (!driver_may_store && std::memcmp(theirs + at, given + at, length) == 0) {
          std::memcpy(theirs + at, ours + at, length);
        } else {
          for (std::size_t byte = at; byte < at + length; ++byte) {
            if (ours[byte] != given[byte]) theirs[byte] = ours[byte];
          }
        }
        std::memcpy(given + at, ours + at, length);
      };
      compare(
          ours, given, row.size(), [](std::size_t, std::size_t) {}, give);
    });
  });
}

void View::remember_slack() {
  if (!aliased_ || !attached_) return;
  given_.clear();
  for_each_slack([&](Range slack) {
    given_.insert(given_.end(), pointer(for_driver(slack.begin)), pointer(for_driver(slack.begin)) + slack.size());
  });
  filled_ = true;
}

std::optional<std::uintptr_t> View::changed_slack(Range trusted) const {
  std::optional<std::uintptr_t> changed;
  if (!filled_ || !attached_) return changed;
  const char* remembered = given_.data();
  static const auto canaries = [] {
    std::array<char, kPageSize> page;
    page.fill(kCanary);
    return page;
  }();
  survive_faults([&] {
    for_each_slack([&](Range slack) {
      const Range checked = aliased_ ? slack & trusted : slack & Range::of(slack.begin, kPageSize);
      if (!changed && !checked.empty()) {
        const char* const now = pointer(aliased_ ? for_driver(checked.begin) : checked.begin);
        const char* const before = aliased_ ? remembered + (checked.begin - slack.begin) : canaries.data();
        if (std::memcmp(now, before, checked.size()) != 0) {
          changed = checked.begin + (std::mismatch(now, now + checked.size(), before).first - now);
        }
      }
      if (aliased_) remembered += slack.size();
    });
  });
  return changed;
}

void View::close() {
  restore();
  guard_.apply(Protection::none);
  forget_driver();
}

void View::forget_driver() {
  attached_ = false;
  guard_.forget_twin();
}

void View::open_everything() {
  guard_.apply(Protection::open);
  surroundings_open_ = protect(reserved(), Protection::open);
  note_guard_lifted();
}

void View::restore() {
  if (!std::exchange(surroundings_open_, false)) return;
  map_fresh({reserved().begin, pages().begin}, Protection::none);
  map_fresh({pages().end, reserved().end}, Protection::none);
}

void View::discard() {
  map_fresh(reserved(), Protection::none);
  guard_ = PageGuard(pages(), Protection::none);
  aliased_ = surroundings_open_ = filled_ = false;
  given_ = std::vector<char>();
}

void View::make_private_after_fork() {
  if (aliased_ && attached_) {
    make_private(pages(), for_driver(pages().begin));
    guard_ = PageGuard(pages(), Protection::open);
    aliased_ = filled_ = false;
  } else if (aliased_) {
    discard();
  }
  forget_driver();
}

}  // namespace clsan::watch
