#include "watch/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "watch/pages.h"
#include "watch/signals.h"

namespace clsan::watch {

std::optional<std::uint64_t> checksum(const Footprint& bytes) {
  std::uint64_t sum = 0;
  const bool readable = survive_faults(
      [&] { bytes.for_each_row([&](Range row) { sum = XXH3_64bits(pointer(row.begin), row.size()) + sum * 31; }); });
  return readable ? std::optional(sum) : std::nullopt;
}

Footprint sample_of(const Footprint& bytes) {
  constexpr std::size_t kPieces = 64;
  constexpr std::size_t kPieceSize = 4096;
  constexpr std::size_t kLargestWhole = kPieces * kPieceSize;
  if (bytes.size() <= kLargestWhole) return bytes;
  const Range row = bytes.row(0);
  if (row.size() <= kLargestWhole) return row;
  return Footprint::strided(row.begin, {kPieceSize, kPieces, 1}, row.size() / kPieces, 0);
}

}  // namespace clsan::watch
