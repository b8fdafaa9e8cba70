#include "model/access.h"

#include <boost/intrusive/set.hpp>

#include "base/footprint_key.h"
#include "model/objects.h"

namespace clsan::model {
namespace {

bool is_map(const Access& access) { return access.command->maps_or_unmaps(); }

// Fine-grained SVM is always shared, so mapping it moves no data.
bool is_idle(const Access& access) { return is_map(access) && access.object->storage->kind >= Storage::Kind::fine_svm; }

bool meet(const Access& a, const Access& b) {
  if (!a.bytes.overlaps(b.bytes) || is_idle(a) || is_idle(b)) return false;
  if (a.is_aimed() == b.is_aimed()) return a.aim.overlaps(b.aim);
  const Access& kernel = a.is_aimed() ? a : b;
  const Access& other = a.is_aimed() ? b : a;
  // A coarse-grained block counts as mapped as a whole.
  return is_map(other) || other.bytes.covers(kernel.bytes) || other.bytes.overlaps(Footprint(kernel.aim));
}

bool meet(const HostAccess& a, const HostAccess& b) { return a.bytes.overlaps(b.bytes); }

// Whatever meets `old` meets `later` too.
bool stands_for(const Access& later, const Access& old) {
  if (!later.bytes.covers(old.bytes)) return false;
  return is_idle(old) || (!is_idle(later) && (!later.is_aimed() || later.aim == old.aim));
}

bool stands_for(const HostAccess& later, const HostAccess& old) { return later.bytes.covers(old.bytes); }

// Accesses by their bytes.
class Index {
 public:
  bool empty() const { return tree_.empty(); }

  void insert(ByteAccess& access) {
    hull_ = tree_.empty() ? access.bytes.bounds() : hull_ | access.bytes.bounds();
    tree_.insert(tree_.end(), access);
  }
  void erase(ByteAccess& access) { tree_.erase(tree_.iterator_to(access)); }

  // Takes from `limit` those that were refused.
  template <class Accept>
  ByteAccess* find(const Footprint& bytes, const Accept& accept, std::size_t& limit) {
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
    type operator()(const ByteAccess& access) const { return FootprintKey(access.bytes); }
  };

  boost::intrusive::multiset<
      ByteAccess, boost::intrusive::member_hook<ByteAccess, decltype(ByteAccess::position), &ByteAccess::position>,
      boost::intrusive::key_of_value<KeyOf>, boost::intrusive::constant_time_size<false>>
      tree_;
  Range hull_;  // of all entries since it was last empty
};

}  // namespace

template <class Entry>
struct AccessLog<Entry>::Indexes {
  Index readers;
  Index writers;

  Index& of(const Entry& access) { return likely(access.writes) ? writers : readers; }
};

bool conflict_is_certain(const Access& a, const Access& b) {
  const bool certain_write = a.writes == Certainty::certain || b.writes == Certainty::certain;
  const auto surely_meets = [](const Access& exact, const Access& other) {
    const bool used = other.reads == Certainty::certain || likely(other.writes);
    return exact.exact && (other.exact || (used && exact.bytes.covers(other.bytes)));
  };
  return certain_write && (surely_meets(a, b) || surely_meets(b, a));
}

template <class Entry>
AccessLog<Entry>::AccessLog() = default;
template <class Entry>
AccessLog<Entry>::AccessLog(AccessLog&&) noexcept = default;
template <class Entry>
AccessLog<Entry>& AccessLog<Entry>::operator=(AccessLog&&) noexcept = default;
template <class Entry>
AccessLog<Entry>::~AccessLog() = default;

template <class Entry>
bool AccessLog<Entry>::empty() const {
  return !indexes_ || (indexes_->readers.empty() && indexes_->writers.empty());
}

template <class Entry>
void AccessLog<Entry>::record(Entry& access) {
  if (access.bytes.empty()) return;
  if (!indexes_) indexes_ = std::make_unique<Indexes>();
  constexpr std::size_t kTidyLimit = 4;
  const auto superseded = [&](const ByteAccess& old) {
    return old.command != access.command && stands_for(access, static_cast<const Entry&>(old)) &&
           Order::happens_before(*old.command, *access.command);
  };
  const auto tidy = [&](Index& index) {
    std::size_t limit = kTidyLimit;
    while (ByteAccess* old = index.find(access.bytes, superseded, limit)) forget(static_cast<Entry&>(*old));
  };
  // A gated command supersedes nothing: until its gate opens, the host can race only with the earlier ones.
  if (!access.command->gated() && !access.command->predecessors().empty()) {
    tidy(indexes_->readers);
    if (likely(access.writes)) tidy(indexes_->writers);
  }
  indexes_->of(access).insert(access);
  access.logged = true;
}

template <class Entry>
void AccessLog<Entry>::forget(Entry& access) {
  if (std::exchange(access.logged, false)) indexes_->of(access).erase(access);
}

template <class Entry>
Entry* AccessLog<Entry>::find_in(bool writers, const Footprint& bytes, const Test& accept, std::size_t limit) const {
  if (!indexes_) return nullptr;
  const auto accept_entry = [&](const ByteAccess& access) { return accept(static_cast<const Entry&>(access)); };
  ByteAccess* const found = (writers ? indexes_->writers : indexes_->readers).find(bytes, accept_entry, limit);
  if (limit == 0) exceeded(Budget::comparisons);
  return static_cast<Entry*>(found);
}

template <class Entry>
const Entry* AccessLog<Entry>::find_race(const Entry& access) const {
  const auto races = [&](const Entry& old) { return meet(old, access) && unordered(*old.command, *access.command); };
  return likely(access.writes) ? find(access.bytes, races) : find_writer(access.bytes, races);
}

template class AccessLog<Access>;
template class AccessLog<HostAccess>;

}  // namespace clsan::model
