#include "model/access.h"

#include <boost/intrusive/set.hpp>

#include "base/footprint_key.h"
#include "model/objects.h"

namespace clsan::model {
namespace {

using Logged = ByteAccess::Logged;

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
  // Unlike the others, it does not need a host pointer to stay.
  if (later.is_unmap_after_reading() && !old.is_unmap_after_reading()) return false;
  return is_idle(old) || (!is_idle(later) && (!later.is_aimed() || later.aim == old.aim));
}

bool stands_for(const HostAccess& later, const HostAccess& old) { return later.bytes.covers(old.bytes); }

// Accesses by their bytes.
class Index {
 public:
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

  boost::intrusive::multiset<ByteAccess, boost::intrusive::any_to_set_hook<AccessHook>,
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

bool Access::is_unmap_after_reading() const { return command->kind == Command::Kind::unmap && !likely(writes); }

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
bool AccessLog<Entry>::holds(const Entry& access) const {
  index_listed();
  return access.logged != Logged::no;
}

template <class Entry>
void AccessLog<Entry>::record(Entry& access) {
  if (access.bytes.empty()) return;
  if (empty()) commands_ = {};
  commands_.add(*access.command);
  Group& group = group_of(access);
  group.hull = group.count++ == 0 ? access.bytes.bounds() : group.hull | access.bytes.bounds();
  // Until a gate opens, the host can race only with the commands before it.
  access.may_supersede = !access.command->gated() && !access.command->predecessors().empty();
  listed_.push_back(access);
  access.logged = Logged::listed;
}

template <class Entry>
void AccessLog<Entry>::remove(Entry& access) const {
  const Logged was = std::exchange(access.logged, Logged::no);
  if (was == Logged::no) return;
  was == Logged::listed ? void(listed_.erase(listed_.iterator_to(access))) : indexes_->of(access).erase(access);
  --group_of(access).count;
}

template <class Entry>
void AccessLog<Entry>::index_listed() const {
  constexpr std::size_t kTidyLimit = 4;
  if (!indexes_) indexes_ = std::make_unique<Indexes>();
  while (!listed_.empty()) {
    auto& access = static_cast<Entry&>(listed_.front());
    const auto superseded = [&](const ByteAccess& old) {
      return old.command != access.command && stands_for(access, static_cast<const Entry&>(old)) &&
             Order::happens_before(*old.command, *access.command);
    };
    const auto tidy = [&](Index& index) {
      std::size_t limit = kTidyLimit;
      while (ByteAccess* old = index.find(access.bytes, superseded, limit)) remove(static_cast<Entry&>(*old));
    };
    if (access.may_supersede) {
      tidy(indexes_->readers);
      if (likely(access.writes)) tidy(indexes_->writers);
    }
    listed_.pop_front();
    indexes_->of(access).insert(access);
    access.logged = Logged::indexed;
  }
}

template <class Entry>
Entry* AccessLog<Entry>::find_in(bool writers, const Footprint& bytes, const Test& accept, std::size_t limit) const {
  index_listed();
  const auto accept_entry = [&](const ByteAccess& access) { return accept(static_cast<const Entry&>(access)); };
  ByteAccess* const found = (writers ? indexes_->writers : indexes_->readers).find(bytes, accept_entry, limit);
  if (limit == 0) exceeded(Budget::comparisons);
  return static_cast<Entry*>(found);
}

template <class Entry>
const Entry* AccessLog<Entry>::find_race(const Entry& access) const {
  if (empty() || commands_.all_before(*access.command)) return nullptr;
  const auto races = [&](const Entry& old) { return meet(old, access) && unordered(*old.command, *access.command); };
  return likely(access.writes) ? find(access.bytes, races) : find_writer(access.bytes, races);
}

template class AccessLog<Access>;
template class AccessLog<HostAccess>;

}  // namespace clsan::model
