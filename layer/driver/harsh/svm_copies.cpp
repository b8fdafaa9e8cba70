#include "layer/driver/harsh/svm_copies.h"

#include <bit>
#include <cstring>
#include <map>

#include "base/range_counts.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/driver/harsh/poison.h"

namespace clsan::layer::harsh {
namespace {

// A larger block changes sides ever more seldom, so that small commands on it stay cheap.
constexpr std::size_t kAlwaysPutAside = 1 << 20;

struct Block {
  struct Maps {
    Range bytes;
    unsigned count = 0;
  };

  Range bytes;
  bool is_coarse = false;
  std::shared_ptr<Pages> aside;  // null if there is one copy
  RangeCounts is_aside;
  RangeCounts is_mapped;
  std::map<std::uintptr_t, Maps> maps;
  std::size_t users = 0;
  std::uint64_t turns = 0;

  char* aside_at(Range part) const { return watch::pointer(aside->range.begin + part.begin - bytes.begin); }

  void put_aside(Range rest) {
    for (Range part = rest; aside && users == 0 && !rest.empty(); part = rest) {
      if (is_aside.at_start_of(part) == 0 && is_mapped.at_start_of(part) == 0) {
        is_aside.set(part, 1);
        without_guards(part, [&] {
          std::memcpy(aside_at(part), watch::pointer(part.begin), part.size());
          poison(part);
        });
      }
      rest.begin = part.end;
    }
  }

  void bring_back(Range wanted) {
    is_aside.for_each_run(wanted, [&](Range part, int) {
      without_guards(part, [&] { std::memcpy(watch::pointer(part.begin), aside_at(part), part.size()); });
    });
    is_aside.set(wanted, 0);
  }
};
using BlockPtr = std::shared_ptr<Block>;

bool all_have_one_copy = false;

// By their ends.
std::map<std::uintptr_t, BlockPtr>& blocks() {
  static auto* const all = new std::map<std::uintptr_t, BlockPtr>;
  return *all;
}

template <class Visit>
void for_each_block(Range bytes, Visit visit) {
  for (auto at = blocks().upper_bound(bytes.begin); at != blocks().end() && at->second->bytes.overlaps(bytes); ++at)
    visit(at->second);
}

Block* block_at(std::uintptr_t address) {
  const auto found = blocks().upper_bound(address);
  return found != blocks().end() && found->second->bytes.contains(address) ? found->second.get() : nullptr;
}

}  // namespace

void add_svm(Range bytes, bool is_coarse, bool has_copy) {
  Block& block = *(blocks()[bytes.end] = std::make_shared<Block>());
  block.bytes = bytes;
  block.is_coarse = is_coarse;
  if (has_copy && !all_have_one_copy && !state().has_unseen_commands) block.aside = Pages::make(bytes.size());
  block.put_aside(bytes);
}

void remove_svm(std::uintptr_t start) {
  Block* const block = block_at(start);
  if (!block || block->bytes.begin != start) return;
  block->aside = nullptr;
  blocks().erase(std::uintptr_t{block->bytes.end});
}

bool any_svm(Range bytes) {
  const auto found = blocks().upper_bound(bytes.begin);
  return found != blocks().end() && found->second->bytes.overlaps(bytes);
}

Range svm_around(std::uintptr_t address) {
  const Block* const block = block_at(address);
  return block ? block->bytes : Range{};
}

bool is_coarse_svm(std::uintptr_t address) {
  const Block* const block = block_at(address);
  return block && block->is_coarse;
}

void stop_copying_svm(Range bytes) {
  for_each_block(bytes, [](const BlockPtr& block) {
    block->bring_back(block->bytes);
    block->aside = nullptr;
  });
}

void stop_copying_svm() {
  if (!std::exchange(all_have_one_copy, true)) stop_copying_svm(kEverywhere);
}

std::function<void()> use_svm(std::span<const Range> uses) {
  std::vector<BlockPtr> used;
  for (const Range bytes : uses) {
    for_each_block(bytes, [&](const BlockPtr& block) {
      if (!block->aside) return;
      block->bring_back(block->bytes);
      ++block->users;
      used.push_back(block);
    });
  }
  if (used.empty()) return nullptr;
  return [used = std::move(used)] {
    for (const BlockPtr& block : used) {
      if (--block->users == 0 && (std::has_single_bit(++block->turns) || block->bytes.size() <= kAlwaysPutAside))
        block->put_aside(block->bytes);
    }
  };
}

bool any_svm_map(Range bytes) {
  const Block* const block = block_at(bytes.begin);
  return block && block->is_mapped.any_in(bytes);
}

void begin_svm_map(Range bytes) {
  Block* const block = block_at(bytes.begin);
  if (!block) return;
  Block::Maps& maps = block->maps[bytes.begin];
  block->is_mapped.add(maps.bytes, -1);
  maps = {maps.bytes | (bytes & block->bytes), maps.count + 1};
  block->is_mapped.add(maps.bytes, 1);
  block->bring_back(maps.bytes);
}

Range svm_mapped_at(std::uintptr_t pointer) {
  Block* const block = block_at(pointer);
  return block && block->maps.contains(pointer) ? block->maps[pointer].bytes : Range{};
}

std::function<void()> svm_map_ending(std::uintptr_t pointer, bool is_over) {
  BlockPtr block;
  for_each_block(Range::of(pointer, 1), [&](const BlockPtr& found) { block = found; });
  return [block, pointer, is_over] {
    if (!block || !block->maps.contains(pointer) || --block->maps[pointer].count > 0) return;
    const Range bytes = block->maps.extract(pointer).mapped().bytes;
    block->is_mapped.add(bytes, -1);
    if (is_over) block->put_aside(bytes);
  };
}

}  // namespace clsan::layer::harsh
