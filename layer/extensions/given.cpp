#include "layer/extensions/given.h"

#include <unistd.h>

#include "arch/machine.h"
#include "layer/driver/queries.h"
#include "layer/libc/heap.h"
#include "watch/areas.h"

namespace clsan::layer {
namespace {

using Word = Given::Word;

// From the default of vm.mmap_min_addr.
constexpr Range kAddresses{64 << 10, Word{1} << arch::kAddressBits};
// OpenCL's functions take what they act on first. Further on, a lone queue or event is a leftover of the caller's.
constexpr std::size_t kLeadingWords = 3;
constexpr std::uint32_t kLongestList = 1 << 16;

const Word heap_start = address_of(sbrk(0));

bool is_in_small_block(Word address) {
  return heap_hooks() == HeapHooks::complete && Range{heap_start, address_of(sbrk(0))}.contains(address);
}

// As far as the program's memory goes on from the address. clsan's guards cut an area in pieces.
Range memory_from(Word address) {
  if (const Range block = heap_block_at(address); !block.empty()) return block;
  if (is_in_small_block(address)) return Range::of(address, watch::HeapBlocks::kSmallest);
  std::optional<watch::Area> area = watch::area_at(address);
  if (!area || area->executable) return {};
  Range bytes{address, area->range.end};
  const auto is_cut = [&] {
    return checker().watcher.concerns(Range::of(bytes.end - 1, 2)) && heap_block_at(bytes.end).empty();
  };
  while (is_cut() && (area = watch::area_at(bytes.end))) bytes.end = area->range.end;
  return bytes;
}

}  // namespace

std::optional<Word> word_at(Word address) {
  if (!kAddresses.contains(address) || address % sizeof(Word) != 0 || !watch::is_mapped(address)) return std::nullopt;
  Word word = 0;
  watch::hold_fault_signals();
  const auto load = [&] { word = *reinterpret_cast<const volatile Word*>(address); };
  return watch::survive_faults(load) ? std::optional(word) : std::nullopt;
}

Given::Given(std::span<const Word> words) {
  std::vector<Word> addresses;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (add_handle(words[index], index < kLeadingWords) || !kAddresses.contains(words[index])) continue;
    addresses.push_back(words[index]);
    if (index > 0) add_list(words[index], static_cast<std::uint32_t>(words[index - 1]));
  }
  for (const Word address : addresses) add_memory(address);
}

bool Given::add_handle(Word word, bool may_order) {
  const model::Model& model = checker().model;
  auto* const handle = reinterpret_cast<void*>(word);
  if (const auto queue = model.queues.find(handle); queue && !queue->dangling()) {
    if (!may_order || std::ranges::count(queues, handle) > 0) return true;
    queues.push_back(static_cast<cl_command_queue>(handle));
    commands.insert(commands.end(), queue->lane.frontier.begin(), queue->lane.frontier.end());
    return true;
  }
  if (const auto event = model.events.find(handle); event && !event->dangling()) {
    if (may_order && event->command) commands.push_back(event->command);
    return true;
  }
  model::ObjectPtr object = model.objects.find(handle);
  if (!object || object->dangling()) object = model.svm_at(word);
  if (!object) return false;
  if (object->storage->host != 0) add_range(object->storage->host_range());
  add_range(object->undescribed);
  objects.push_back(std::move(object));
  return true;
}

// A list comes after its count.
void Given::add_list(Word address, std::uint32_t count) {
  for (std::uint32_t index = 0; count <= kLongestList && index < count; ++index) {
    const std::optional<Word> entry = word_at(address + index * sizeof(Word));
    if (!entry) return;
    // An unknown function may have made one of the events.
    if (!add_handle(*entry, true) && !kAddresses.contains(*entry)) return;
  }
}

void Given::add_memory(Word address) {
  // A correct program does not hand out what a read is filling, unless something orders the call after that.
  const auto is_unordered = [&](const model::HostAccess& read) {
    const auto follows = [&](const model::NodePtr& node) {
      return node->gated() || node->uncertain() || model::Order::happens_before(*read.command, *node);
    };
    return !queues.empty() && read.bytes.overlaps(Range::of(address, 1)) && std::ranges::none_of(commands, follows);
  };
  const auto holds_it = [&](Range bytes) { return bytes.contains(address); };
  if (std::ranges::any_of(memory, holds_it)) return;
  if (checker().model.host_accesses.find_writer(Range::of(address, 1), is_unordered)) return;
  const model::MapPtr map = checker().model.views.find(Range::of(address, 1));
  add_range(map ? map->view : memory_from(address));
}

void Given::add_range(Range bytes) {
  if (!bytes.empty() && std::ranges::count(memory, bytes) == 0) memory.push_back(bytes);
}

}  // namespace clsan::layer
