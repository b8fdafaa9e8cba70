#include "watch/page_guard.h"

#include "watch/signals.h"

namespace clsan::watch {
namespace {

// Below this, changing each page's entry is cheaper than moving the tables.
constexpr std::size_t kWorthMoving = 512 << 10;

void append(Plan::Runs& runs, Range range, Protection protection) {
  if (range.empty()) return;
  if (!runs.empty() && runs.back().protection == protection) {
    runs.back().range.end = range.end;
  } else {
    runs.push_back({range, protection});
  }
}

}  // namespace

template <class Change>
void Plan::change(Range range, Change change) {
  if (range.empty()) return;
  Runs changed;
  for (const Run& run : runs_) {
    const Range common = run.range & range;
    if (common.empty()) {
      append(changed, run.range, run.protection);
      continue;
    }
    append(changed, {run.range.begin, common.begin}, run.protection);
    append(changed, common, change(run.protection));
    append(changed, {common.end, run.range.end}, run.protection);
  }
  runs_ = std::move(changed);
}

void Plan::set(Range range, Protection protection) {
  change(range, [&](Protection) { return protection; });
}

void Plan::restrict(Range range, Protection protection) {
  change(range, [&](Protection old) { return std::min(old, protection); });
}

Plan Plan::by_page() const {
  Plan paged = *this;
  for (const Run& run : runs_) {
    if (run.range == pages_around(run.range)) continue;
    paged.change(pages_around(run.range), [&](Protection old) { return std::max(old, run.protection); });
  }
  return paged;
}

// Page-table entries go to the side that may use them: there they save faults, and mprotect is quick where none are.
bool PageGuard::change(Range run, Protection from, Protection to) const {
  if (twin_ != 0 && run.size() >= kWorthMoving && can_move_shared_pages()) {
    const Range other = run - pages_.begin + twin_;
    const bool involves_read_only = from == Protection::read_only || to == Protection::read_only;
    const std::uintptr_t mapping = shared_ && involves_read_only ? shared_->read_only_mapping() : 0;
    if (mapping != 0) {
      const Range read_only = other - shared_->range().begin + mapping;
      if (from != Protection::none) hand_over(run, from == Protection::open ? other.begin : read_only.begin);
      if (to != Protection::none) hand_over(to == Protection::open ? other : read_only, run.begin);
    } else if (to == Protection::none) {
      const bool parked = from == Protection::read_only && shared_ && shared_->park(run, other);
      if (!parked && protect(run, Protection::open)) hand_over(run, other.begin);
    } else if (from == Protection::none && !(shared_ && shared_->take_parked(other, run.begin))) {
      if (shared_) shared_->unpark();
      hand_over(other, run.begin);
    }
  }
  return protect(run, to);
}

bool PageGuard::apply(const Plan& plan) {
  if (plan.runs() == current_.runs()) return true;
  Plan wanted = plan.by_page();
  if (wanted.runs() == current_.runs()) return true;
  bool done = true;
  for (const Plan::Run& old : current_.runs()) {
    for (const Plan::Run& run : wanted.runs()) {
      const Range common = old.range & run.range;
      if (!common.empty() && old.protection != run.protection) done &= change(common, old.protection, run.protection);
    }
  }
  if (!done) {
    protect(pages_, Protection::open);
    wanted.set(pages_, Protection::open);
  }
  current_ = wanted;
  note_guard_lifted();
  return done;
}

bool PageGuard::forbids(Range range, bool store) const {
  return std::ranges::any_of(current_.runs(), [&](const Plan::Run& run) {
    return run.range.overlaps(range) && run.protection < (store ? Protection::open : Protection::read_only);
  });
}

}  // namespace clsan::watch
