#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/range.h"

namespace clsan {

// Values by an address other than null, in one array. A search then waits for memory once, and in a standard hash table
// three times. Any change can move all values.
template <class Value>
class AddressMap {
 public:
  std::size_t size() const { return size_; }
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [address, value] : slots_) {
      if (address) visit(address, value);
    }
  }

  // An empty value if there is none.
  const Value& find(const void* address) const { return slots_[place_of(address)].second; }

  Value& operator[](const void* address) {
    if (2 * size_ >= slots_.size()) resize(2 * slots_.size());
    Slot& slot = slots_[place_of(address)];
    size_ += std::exchange(slot.first, address) == nullptr;
    return slot.second;
  }

  void erase(const void* address) {
    std::size_t gap = place_of(address);
    if (!slots_[gap].first) return;
    // No search may meet a gap before its slot.
    for (std::size_t at = wrapped(gap + 1); slots_[at].first; at = wrapped(at + 1)) {
      if (wrapped(at - home_of(slots_[at].first)) >= wrapped(at - gap))
        std::swap(slots_[std::exchange(gap, at)], slots_[at]);
    }
    slots_[gap] = {};
    if (--size_ < slots_.size() / kMostSlotsPerValue) resize(slots_.size() / 2);
  }

  void prefetch(const void* address) const { __builtin_prefetch(&slots_[home_of(address)]); }

 private:
  using Slot = std::pair<const void*, Value>;
  static constexpr std::size_t kFewestSlots = 8;
  static constexpr std::size_t kMostSlotsPerValue = 64;

  std::size_t wrapped(std::size_t place) const { return place & (slots_.size() - 1); }
  std::size_t home_of(const void* address) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const std::uint64_t product = address_of(address) * kGoldenRatio;
    return wrapped((product ^ product >> 32) * kGoldenRatio >> 32);
  }

  // Its own, or else a free one.
  std::size_t place_of(const void* address) const {
    std::size_t at = home_of(address);
    while (slots_[at].first && slots_[at].first != address) at = wrapped(at + 1);
    return at;
  }

  [[gnu::noinline]] void resize(std::size_t count) {
    for (Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.first) slots_[place_of(slot.first)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFewestSlots);
  std::size_t size_ = 0;
};

}  // namespace clsan
