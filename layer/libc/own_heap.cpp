// The library's own operator new and delete, which the program never sees.
//
// Hooks and the fault handler run wherever the program was interrupted, inside its allocator too. So this takes no
// lock and nothing from malloc. Small blocks are kept by size for reuse, and large ones are mappings.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <new>

#include "arch/machine.h"
#include "base/prefetch.h"

namespace {

struct Header {
  std::size_t size;                 // of the whole block
  std::atomic<Header*> next_spare;  // in a block that is in use, the user's bytes start here
};

constexpr std::size_t kOverhead = offsetof(Header, next_spare);
constexpr std::size_t kStep = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
// From the start of a mapping to its first block, so that the user's bytes are aligned.
constexpr std::size_t kLead = kStep - kOverhead;
constexpr std::size_t kLargestStepped = 1024;
constexpr std::size_t kLargestKept = 512 << 10;
constexpr std::size_t kChunkSize = 2 << 20;

// Above kLargestStepped, four sizes to each power of two.
constexpr std::size_t step_for(std::size_t size) {
  return size <= kLargestStepped ? kStep : std::bit_floor(size - 1) / 4;
}
constexpr std::size_t rounded(std::size_t size) { return (size + step_for(size) - 1) & ~(step_for(size) - 1); }
constexpr std::size_t size_class(std::size_t rounded_size) {
  const std::size_t step = step_for(rounded_size);
  return rounded_size / step + (step == kStep ? 0 : kLargestStepped / kStep + 4 * std::countr_zero(step));
}

// The bits that no address uses count the changes, so that a stale top is never taken for the present one.
class SpareList {
 public:
  void push(Header* block) {
    std::uintptr_t top = top_.load(std::memory_order_relaxed);
    do {
      block->next_spare.store(block_of(top), std::memory_order_relaxed);
    } while (!top_.compare_exchange_weak(top, after(top, block), std::memory_order_release, std::memory_order_relaxed));
  }

  Header* pop(std::size_t size) {
    std::uintptr_t top = top_.load(std::memory_order_acquire);
    while (Header* const block = block_of(top)) {
      Header* const next = block->next_spare.load(std::memory_order_relaxed);
      if (!top_.compare_exchange_weak(top, after(top, next), std::memory_order_acquire)) continue;
      if (next) clsan::prefetch(next, std::min(size, kLargestStepped));
      return block;
    }
    return nullptr;
  }

 private:
  static constexpr std::uintptr_t kAddressMask = (std::uintptr_t{1} << clsan::arch::kAddressBits) - 1;

  static Header* block_of(std::uintptr_t top) { return reinterpret_cast<Header*>(top & kAddressMask); }
  static std::uintptr_t after(std::uintptr_t top, Header* block) {
    return (top | kAddressMask) + 1 + reinterpret_cast<std::uintptr_t>(block);
  }

  std::atomic<std::uintptr_t> top_;
};

struct alignas(kStep) Chunk {
  std::atomic<std::size_t> used;
  std::array<char, kChunkSize - kLead> bytes;

  void* take(std::size_t size) {
    const std::size_t at = used.fetch_add(size, std::memory_order_relaxed);
    return at + size <= bytes.size() ? &bytes[at] : nullptr;
  }
};
static_assert(offsetof(Chunk, bytes) == kLead);

constinit std::array<SpareList, size_class(kLargestKept) + 1> spares{};
constinit std::atomic<Chunk*> chunk;
// For when the program has used up the address space: it can then still release what it holds.
constinit Chunk last_resort{};

void* map(std::size_t size) {
  const int saved_errno = errno;
  const long made = syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  errno = saved_errno;
  return made == -1 ? nullptr : reinterpret_cast<void*>(made);
}

[[gnu::noinline]] void* fresh_block(std::size_t size) {
  if (size > kLargestKept) {
    char* const made = static_cast<char*>(map(kLead + size));
    return made ? made + kLead : nullptr;
  }
  Chunk* current = chunk.load(std::memory_order_acquire);
  if (void* block = current ? current->take(size) : nullptr) return block;
  current = static_cast<Chunk*>(map(sizeof(Chunk)));
  if (!current) return last_resort.take(size);
  void* const block = current->take(size);
  chunk.store(current, std::memory_order_release);
  return block;
}

}  // namespace

void* operator new(std::size_t size) {
  if (size > PTRDIFF_MAX / 2) throw std::bad_alloc();
  size = rounded(size + kOverhead);
  Header* block = size <= kLargestKept ? spares[size_class(size)].pop(size) : nullptr;
  if (!block) block = static_cast<Header*>(fresh_block(size));
  if (!block) throw std::bad_alloc();
  block->size = size;
  return &block->next_spare;
}

void operator delete(void* memory) noexcept {
  if (!memory) return;
  Header* const block = reinterpret_cast<Header*>(static_cast<char*>(memory) - kOverhead);
  if (block->size <= kLargestKept) return spares[size_class(block->size)].push(block);
  syscall(SYS_munmap, reinterpret_cast<char*>(block) - kLead, kLead + block->size);
}

void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
