#include "model/access.h"

#include <boost/intrusive/set.hpp>

#include "base/footprint_key.h"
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

// Accesses by their bytes.
class Index {
 public:
  bool empty() const { return tree_.empty(); }

  void insert(Access& access) {
    hull_ = tree_.empty() ? access.bytes.bounds() : hull_ | access.bytes.bounds();
    tree_.insert(tree_.end(), access);
  }
  void erase(Access& access) { tree_.erase(tree_.iterator_to(access)); }

  // Takes from `limit` those that were refused.
  template <class Accept>
  Access* find(const Footprint& bytes, const Accept& accept, std::size_t& limit) {
    if (!hull_.overlaps(bytes.bounds())) return nullptr;
    for (auto at = tree_.begin(); at != tree_.end();) {
      if (const auto next = FootprintKey(at->bytes).skip_for(bytes)) {
        at = FootprintKey(tree_.rbegin()->bytes) < *next ? tree_.end() : tree_.lower_bound(*next);
        continue;
      }
      if (at->bytes.overlaps(bytes)) {
        if (accept(*at)) return &*at;
        if (--limit == 0) break;
      }
      ++at;
    }
    return nullptr;
  }

 private:
  struct KeyOf {
    using type = FootprintKey;
    type operator()(const Access& access) const { return FootprintKey(access.bytes); }
  };

  boost::intrusive::multiset<Access,
                             boost::intrusive::member_hook<Access, decltype(Access::position), &Access::position>,
                             boost::intrusive::key_of_value<KeyOf>, boost::intrusive::constant_time_size<false>>
      tree_;
  Range hull_;  // of all entries since it was last empty
};

}  // namespace

struct AccessLog::Indexes {
  Index readers;
  Index writers;

  Index& of(const Access& access) { return likely(access.writes) ? writers : readers; }
};

bool conflict(const Access& a, const Access& b) { return (likely(a.writes) || likely(b.writes)) && meet(a, b); }

bool conflict_is_certain(const Access& a, const Access& b) {
  const bool certain_write = a.writes == Certainty::certain || b.writes == Certainty::certain;
  const auto surely_meets = [](const Access& exact, const Access& other) {
    const bool used = other.reads == Certainty::certain || likely(other.writes);
    return exact.exact && (other.exact || (used && exact.bytes.covers(other.bytes)));
  };
  return certain_write && (surely_meets(a, b) || surely_meets(b, a));
}

AccessLog::AccessLog() = default;
AccessLog::AccessLog(AccessLog&&) noexcept = default;
AccessLog& AccessLog::operator=(AccessLog&&) noexcept = default;
AccessLog::~AccessLog() = default;

bool AccessLog::empty() const { return !indexes_ || (indexes_->readers.empty() && indexes_->writers.empty()); }

void AccessLog::record(Access& access) {
  if (access.bytes.empty()) return;
  if (!indexes_) indexes_ = std::make_unique<Indexes>();
  constexpr std::size_t kTidyLimit = 4;
  const auto superseded = [&](const Access& old) {
    return old.command != access.command && stands_for(access, old) &&
           Order::happens_before(*old.command, *access.command);
  };
  const auto tidy = [&](Index& index) {
    std::size_t limit = kTidyLimit;
    while (Access* old = index.find(access.bytes, superseded, limit)) forget(*old);
  };
  // A gated command supersedes nothing: until its gate opens, the host can race only with the earlier ones.
  if (!access.command->gated() && !access.command->predecessors().empty()) {
    tidy(indexes_->readers);
    if (likely(access.writes)) tidy(indexes_->writers);
  }
  indexes_->of(access).insert(access);
  access.logged = true;
}

void AccessLog::forget(Access& access) {
  if (std::exchange(access.logged, false)) indexes_->of(access).erase(access);
}

Access* AccessLog::find_in(bool writers, const Footprint& bytes, const Test& accept, std::size_t limit) const {
  if (!indexes_) return nullptr;
  Access* const found = (writers ? indexes_->writers : indexes_->readers).find(bytes, accept, limit);
  if (limit == 0) exceeded(Budget::comparisons);
  return found;
}

const Access* AccessLog::find_race(const Access& access) const {
  const auto races = [&](const Access& old) {
    return conflict(old, access) && unordered(*old.command, *access.command);
  };
  return likely(access.writes) ? find(access.bytes, races) : find_writer(access.bytes, races);
}

}  // namespace clsan::model
