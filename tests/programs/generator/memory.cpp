#include "generator/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "generator/report.h"

Allocation Allocation::make(Dice& dice, size_t size, size_t alignment) {
  constexpr size_t kPage = 4096;
  constexpr size_t kShifts[] = {1, 4, 8, 511, 512, 513, kPage - 1, kPage + 1};
  const size_t shift = dice.one_in(3) ? dice.pick(kShifts) / alignment * alignment : 0;
  size += shift;
  const bool on_heap = !dice.one_in(5);
  void* start = nullptr;
  if (!on_heap) {
    start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  } else if (dice.one_in(3)) {
    start = std::aligned_alloc(kPage, (size + kPage - 1) / kPage * kPage);
  } else {
    start = std::malloc(size);
  }
  if (!start || start == MAP_FAILED) report::fail("out of memory");
  const auto give_back = [=](Byte*) { on_heap ? std::free(start) : void(munmap(start, size)); };
  return {{static_cast<Byte*>(start) + shift, give_back}, on_heap};
}

Touch Touch::plan(const Access& access, Dice& dice) {
  Byte* const expected = &access.memory->expected[access.bytes.start];
  const size_t size = access.bytes.width();
  Bytes bytes = access.writes ? dice.bytes(size) : Bytes(expected, expected + size);
  if (access.writes) {
    if (bytes[0] == expected[0]) ++bytes[0];  // so that every store is a change
    std::ranges::copy(bytes, expected);
  }
  return {access.memory->name, access.bytes.start, access.writes, std::move(bytes)};
}

void Touch::run(Byte* base) const {
  Byte* const real = base + offset;
  if (store) return void(std::memcpy(real, bytes.data(), bytes.size()));
  // Compares a copy, so that the message tells what was really loaded.
  const Bytes found(real, real + bytes.size());
  if (found == bytes) return;
  const size_t at = std::ranges::mismatch(found, bytes).in1 - found.begin();
  report::fail(text() + " found " + std::to_string(found[at]) + " at byte " + std::to_string(offset + at) +
               ", and not " + std::to_string(bytes[at]));
}

std::string Touch::text() const {
  return (store ? "store to " : "load from ") + name + Footprint::range(offset, bytes.size()).text();
}
