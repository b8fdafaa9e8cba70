#include "layer/driver/harsh/poison.h"

#include <array>
#include <cstring>

#include "layer/driver/harsh/copies.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/harsh/svm_copies.h"
#include "watch/areas.h"

namespace clsan::layer::harsh {
namespace {

constexpr std::size_t kPiece = 16 << 10;
// With one more, for an odd address.
constexpr auto kPattern = [] {
  std::array<std::uint16_t, kPiece / 2 + 1> words{};
  words.fill(0x7ffa);
  return words;
}();

}  // namespace

void poison(const Footprint& bytes) {
  bytes.for_each_row([](Range row) {
    const char* const pattern = reinterpret_cast<const char*>(kPattern.data()) + row.begin % 2;
    for (; !row.empty(); row.begin += kPiece)
      std::memcpy(watch::pointer(row.begin), pattern, std::min(row.size(), kPiece));
  });
}

std::shared_ptr<Pages> poison_source(std::size_t size) {
  constexpr std::size_t kBlock = 4 << 20;
  static auto* const block = [] {
    auto* const made = new std::shared_ptr(Pages::make(kBlock, MAP_SHARED));
    if (*made) poison((*made)->range);
    return made;
  }();
  if (!*block || size <= kBlock) return *block;
  auto source = Pages::make((size / kBlock + 1) * kBlock);
  for (Range rest = source ? source->range : Range{}; !rest.empty(); rest.begin += kBlock) {
    if (syscall(SYS_mremap, (*block)->range.begin, 0, kBlock, MREMAP_MAYMOVE | MREMAP_FIXED, rest.begin) == -1)
      return nullptr;
  }
  return source;
}

void poison_destination(Enqueue& read, const Footprint& bytes) {
  if (bytes.empty() || !takes(Use::poisoned_destination)) return;
  read.before_forwarding = [&read, bytes] {
    const Range bounds = bytes.bounds();
    // An earlier command may use shared memory by another address.
    const bool is_alone = (state().host_uses.empty() && !any_host_pointer(kEverywhere)) || watch::is_private(bounds);
    if (is_alone && read.is_idle(bounds) && !any_host_pointer(bounds) && !any_svm(bounds))
      read.first_step = [bytes] { poison(bytes); };
  };
}

}  // namespace clsan::layer::harsh
