#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace clsan {

// A vector clock: a number for each path, zero for most. Copies share their memory, and so does a merged clock with
// those that it came from, so the cost of a merge follows the differences and not the number of paths.
class Clock {
 public:
  Clock() = default;
  Clock(std::uint32_t path, std::uint64_t through);
  Clock(const Clock& other);
  Clock(Clock&& other) noexcept : root_(std::exchange(other.root_, nullptr)) {}
  Clock& operator=(Clock other) noexcept {
    std::swap(root_, other.root_);
    return *this;
  }
  ~Clock() {
    if (root_) release(root_);
  }

  std::uint64_t at(std::uint32_t path) const;
  void merge(const Clock& other);

  // Of all clocks together.
  static std::size_t bytes_in_use();

 private:
  static constexpr unsigned kDigitBits = 3;
  static constexpr unsigned kWidth = 1U << kDigitBits;

  struct Block;
  static Block* merged(Block* a, Block* b);
  static Block* share(Block* block);
  static void release(Block* block);

  static inline constinit std::atomic<std::size_t> blocks_in_use_ = 0;
  Block* root_ = nullptr;
};

// Part of a tree over the digits of a path's number, never changed once it is shared. Levels for leading zeros are
// left out, so a child can be lower than its parent by more than one.
struct Clock::Block {
  std::uint32_t references = 1;
  std::uint32_t height = 0;
  std::array<std::uint64_t, kWidth> slots{};  // numbers at height zero, children above

  Block* child(unsigned digit) const { return reinterpret_cast<Block*>(slots[digit]); }
  void adopt(unsigned digit, Block* block) { slots[digit] = reinterpret_cast<std::uintptr_t>(block); }

  void release_children() const {
    for (unsigned digit = 0; height > 0 && digit < kWidth; ++digit) {
      if (child(digit)) release(child(digit));
    }
  }

  Block* stored() const {
    auto* const block = new Block(*this);
    blocks_in_use_.fetch_add(1, std::memory_order_relaxed);
    return block;
  }
};

inline Clock::Clock(std::uint32_t path, std::uint64_t through) {
  Block leaf;
  leaf.slots[path % kWidth] = through;
  root_ = leaf.stored();
  for (std::uint32_t height = 1; (path /= kWidth) != 0; ++height) {
    if (path % kWidth == 0) continue;
    Block parent{1, height};
    parent.adopt(path % kWidth, root_);
    root_ = parent.stored();
  }
}

inline Clock::Clock(const Clock& other) : root_(share(other.root_)) {}

inline std::uint64_t Clock::at(std::uint32_t path) const {
  for (const Block* block = root_; block;) {
    const unsigned shift = block->height * kDigitBits;
    const std::uint32_t digit = path >> shift;
    if (digit >= kWidth) return 0;
    if (block->height == 0) return block->slots[digit];
    path -= digit << shift;
    block = block->child(digit);
  }
  return 0;
}

inline void Clock::merge(const Clock& other) {
  Block* const old = std::exchange(root_, merged(root_, other.root_));
  if (old) release(old);
}

inline std::size_t Clock::bytes_in_use() { return blocks_in_use_.load(std::memory_order_relaxed) * sizeof(Block); }

inline Clock::Block* Clock::merged(Block* a, Block* b) {
  if (!a || a == b) return share(b);
  if (!b) return share(a);
  if (a->height < b->height) std::swap(a, b);

  Block made{1, a->height};
  for (unsigned digit = 0; digit < kWidth; ++digit) {
    if (made.height == 0) {
      made.slots[digit] = std::max(a->slots[digit], b->slots[digit]);
    } else {
      Block* const other = b->height == made.height ? b->child(digit) : digit == 0 ? b : nullptr;
      made.adopt(digit, merged(a->child(digit), other));
    }
  }
  // Of two equal blocks always the same one wins, so that clocks which agree come to share.
  for (Block* const known : {std::min(a, b), std::max(a, b)}) {
    if (known->height != made.height || known->slots != made.slots) continue;
    made.release_children();
    return share(known);
  }
  return made.stored();
}

inline Clock::Block* Clock::share(Block* block) {
  if (block) ++block->references;
  return block;
}

inline void Clock::release(Block* block) {
  if (--block->references > 0) return;
  block->release_children();
  delete block;
  blocks_in_use_.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace clsan
