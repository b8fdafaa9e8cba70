#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/range.h"

namespace clsan::watch {

// The extents of the program's larger heap blocks, kept with no lock and no allocation.
//
// Blocks of at least 2^n bytes cannot share a granule of 2^n, so each size class is a table indexed by the granule in
// which a block starts. The tables wrap around: a collision forgets a block, which then goes unchecked.
class HeapBlocks {
 public:
  static constexpr std::size_t kSmallest = 512;

  void add(Range block) {
    if (block.size() < kSmallest || block.size() >> kSizeBits != 0 || block.begin % kAlignment != 0) return;
      // Unrolled, each class has constant shifts, which halves the work of a hook.
#pragma GCC unroll 3
    for (std::size_t level = 0; level < kLevels; ++level) {
      if (level + 1 < kLevels && block.size() >> shift(level + 1) != 0) continue;
      if (block.size() > largest_[level].load(std::memory_order_relaxed)) largest_[level] = block.size();
      return slot(level, block.begin)
          .store(tag(level, block.begin) << kSizeBits | block.size(), std::memory_order_relaxed);
    }
  }

  // The size of the block that started there, or zero.
  std::size_t remove(std::uintptr_t begin) {
#pragma GCC unroll 3
    for (std::size_t level = 0; level < kLevels; ++level) {
      const std::uint64_t entry = slot(level, begin).load(std::memory_order_relaxed);
      if (entry == 0 || entry >> kSizeBits != tag(level, begin)) continue;
      slot(level, begin).store(0, std::memory_order_relaxed);
      return entry & kSizeMask;
    }
    return 0;
  }

  // Empty if no known block holds the address.
  Range containing(std::uintptr_t address) {
    // Nearly every transfer starts at or near the start of its block, or is one of many parts of the same.
    if (const Range block = around(address, address, 1); !block.empty()) return block;
    if (const Range block = around(address, latest_far_.load(std::memory_order_relaxed), 0); !block.empty())
      return block;
    for (const std::size_t granules : {16U, 1U << kStep}) {
      const Range block = around(address, address, granules);
      if (block.empty()) continue;
      latest_far_.store(block.begin, std::memory_order_relaxed);
      return block;
    }
    return {};
  }

 private:
  static constexpr std::size_t kLevels = 3;
  static constexpr unsigned kStep = 8;
  static constexpr unsigned kIndexBits = 16;
  static constexpr unsigned kSizeBits = 36;
  static constexpr std::uint64_t kSizeMask = (std::uint64_t{1} << kSizeBits) - 1;
  static constexpr std::uintptr_t kAlignment = 8;

  static constexpr unsigned shift(std::size_t level) { return 9 + kStep * level; }
  static constexpr std::uintptr_t granule_mask(std::size_t level) { return (std::uintptr_t{1} << shift(level)) - 1; }

  // The bits of a 47-bit address that its slot does not tell: those above the index and those below.
  static std::uint64_t tag(std::size_t level, std::uintptr_t address) {
    return (address >> (shift(level) + kIndexBits) << shift(level) | (address & granule_mask(level))) / kAlignment;
  }

  std::atomic<std::uint64_t>& slot(std::size_t level, std::uintptr_t address) {
    return tables_[level][(address >> shift(level)) % (1U << kIndexBits)];
  }

  Range starting_in(std::size_t level, std::uintptr_t address) {
    const std::uint64_t entry = slot(level, address).load(std::memory_order_relaxed);
    if (entry == 0) return {};
    const std::uint64_t stored = entry >> kSizeBits;
    const std::uintptr_t begin = (address & ~granule_mask(level)) | (stored * kAlignment & granule_mask(level));
    return tag(level, begin) == stored ? Range::of(begin, entry & kSizeMask) : Range{};
  }

  // Looks back no further than `granules`, nor than a block of this class has ever reached.
  Range last_starting_by(std::size_t level, std::uintptr_t address, std::size_t granules) {
    granules = std::min(granules, (largest_[level].load(std::memory_order_relaxed) >> shift(level)) + 1);
    for (std::uintptr_t back = 0; back <= granules; ++back) {
      const Range block = starting_in(level, address - (back << shift(level)));
      if (!block.empty() && block.begin <= address) return block;
    }
    return {};
  }

  // A block that holds `address`, and starts no more than `granules` before `from`.
  Range around(std::uintptr_t address, std::uintptr_t from, std::size_t granules) {
    for (std::size_t level = 0; level < kLevels; ++level) {
      if (const Range block = last_starting_by(level, from, granules); block.contains(address)) return block;
    }
    return {};
  }

  std::atomic<std::uintptr_t> latest_far_{};  // the start of a block that took a longer search
  std::array<std::atomic<std::size_t>, kLevels> largest_{};
  std::array<std::array<std::atomic<std::uint64_t>, 1U << kIndexBits>, kLevels> tables_{};
};

}  // namespace clsan::watch
