#include "model/access.h"

#include "model/objects.h"

namespace clsan::model {
namespace {

bool is_map(const Access& access) { return access.object && access.command->maps_or_unmaps(); }

// Fine-grained SVM is always shared, so mapping it moves no data.
bool is_idle(const Access& access) { return is_map(access) && access.object->storage->kind >= Storage::Kind::fine_svm; }

bool meet(const Access& a, const Access& b) {
  if (!a.bytes.overlaps(b.bytes) || is_idle(a) || is_idle(b)) return false;
  if (a.aim && b.aim) return a.aim->overlaps(*b.aim);
  if (!a.aim && !b.aim) return true;
  const Access& kernel = a.aim ? a : b;
  const Access& other = a.aim ? b : a;
  // A coarse-grained block counts as mapped as a whole.
  return is_map(other) || other.bytes.covers(kernel.bytes) || other.bytes.overlaps(Footprint(*kernel.aim));
}

// Whatever meets `old` meets `later` too.
bool stands_for(const Access& later, const Access& old) {
  if (!later.bytes.covers(old.bytes)) return false;
  return is_idle(old) || (!is_idle(later) && (!later.aim || later.aim == old.aim));
}

}  // namespace

bool conflict(const Access& a, const Access& b) { return (likely(a.writes) || likely(b.writes)) && meet(a, b); }

bool conflict_is_certain(const Access& a, const Access& b) {
  const bool certain_write = a.writes == Certainty::certain || b.writes == Certainty::certain;
  const auto surely_meets = [](const Access& exact, const Access& other) {
    const bool used = other.reads == Certainty::certain || likely(other.writes);
    return exact.exact && (other.exact || (used && exact.bytes.covers(other.bytes)));
  };
  return certain_write && (surely_meets(a, b) || surely_meets(b, a));
}

void AccessLog::record(Access& access) {
  if (access.bytes.empty()) return;
  constexpr std::size_t kTidyLimit = 4;
  const auto superseded = [&](const Access* old) {
    return old->command != access.command && stands_for(access, *old) &&
           Order::happens_before(*old->command, *access.command);
  };
  const auto tidy = [&](const RangeIndex<Access*>& index) {
    std::size_t limit = kTidyLimit;
    while (Access* old = index.find_among(access.bytes.bounds(), superseded, limit)) forget(*old);
  };
  // A gated command supersedes nothing: until its gate opens, the host can race only with the earlier ones.
  if (!access.command->gated()) {
    tidy(readers_);
    if (likely(access.writes)) tidy(writers_);
  }
  access.position = index_for(access).insert(access.bytes.bounds(), &access);
  access.logged = true;
}

void AccessLog::forget(Access& access) {
  if (std::exchange(access.logged, false)) index_for(access).erase(access.position);
}

const Access* AccessLog::find_race(const Access& access) const {
  const auto races = [&](const Access& old) {
    return conflict(old, access) && unordered(*old.command, *access.command);
  };
  return likely(access.writes) ? find(access.bytes.bounds(), races) : find_writer(access.bytes.bounds(), races);
}

}  // namespace clsan::model
