#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/address_map.h"

namespace clsan::model {

// Objects by the driver's handle. The most recently released stay, so that a stale handle can be told from one that
// clsan never saw.
template <class T>
class Handles {
 public:
  using Ptr = std::shared_ptr<T>;

  // The reference is good until the next change.
  const Ptr& find(const void* handle) const { return entries_.find(handle); }
  const Ptr& none() const { return find(nullptr); }

  // Nothing is known by a null handle, which a driver gives for a call that it has not carried out.
  void add(const void* handle, Ptr object) {
    if (handle) entries_[handle] = {std::move(object)};
  }
  void remove(const void* handle) { entries_.erase(handle); }

  // For a handle that is known.
  void retire(const void* handle) {
    entries_[handle].retirement = ++retirements_;
    if (retired_.size() < kRemembered) return retired_.push_back(handle);
    const void* const oldest = std::exchange(retired_[(retirements_ - 1) % kRemembered], handle);
    const Entry& entry = entries_.find(oldest);
    if (entry.retirement == retirements_ - kRemembered && entry->references == 0) entries_.erase(oldest);
    entries_.prefetch(retired_[retirements_ % kRemembered]);
  }

  std::size_t size() const { return entries_.size(); }
  template <class Visit>
  void for_each(Visit visit) const {
    entries_.for_each(visit);
  }

 private:
  static constexpr std::size_t kRemembered = 4096;

  struct Entry : Ptr {
    std::uint64_t retirement = 0;  // counted from one
  };

  AddressMap<Entry> entries_;
  std::vector<const void*> retired_;  // a ring
  std::uint64_t retirements_ = 0;
};

}  // namespace clsan::model
