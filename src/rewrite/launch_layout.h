// The memory that a twin and the library share. checks.cl gets these numbers as macros.
//
// A twin takes the kernel's own arguments; then an Extent and a shadow for each of those that is a pointer; then the
// report, the stamp, a table of all SVM blocks and its length, the same for those that the launch may use, and whether
// the device can reach all of the host's memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clsan::rewrite {

// What an access does. One that uses what it loads needs all of its bytes written if it is a scalar, and some if it is
// a vector or struct, whose other parts may be padding.
enum Use : std::uint32_t { kLoads = 1, kStores = 2, kNeedsAll = 4, kNeedsSome = 8, kBoundsOnly = 16 };

// With kLoads and kStores, in Extent::flags.
constexpr std::uint32_t kUndeclared = 4;
constexpr std::uint32_t kHasShadow = 8;
constexpr std::uint32_t kGranuleShift = 8;  // from this bit on: log2 of the shadow bytes that one mark stands for
constexpr std::uint32_t kPlainShift = 16;   // from this bit on: how many bytes at the start need no look at the shadow

// The bytes that a pointer argument may reach, or an SVM block.
struct Extent {
  std::uint64_t start = 0;  // of a block: its address. Of an argument: how far before the pointer it lies.
  std::uint64_t size = 0;
  std::uint64_t shadow_offset = 0;  // the first byte's place in its storage
  std::uint64_t flags = 0;
};

// A byte of shadow stands for four bytes of storage, each with one bit in both halves.
constexpr std::size_t kShadowScale = 4;
enum ShadowState : std::uint8_t { kUntouched = 0x00, kLoaded = 0x0f, kUnwritten = 0xf0, kStored = 0xff };

// A slot names a parameter or variable of the twin, or is one of these.
constexpr std::uint32_t kSvmSlot = 0xfffe;
constexpr std::uint32_t kNoSlot = 0xffff;

enum class FaultKind : std::uint64_t { out_of_bounds, outside_image, undeclared, against_flags, unwritten };

struct Fault {
  FaultKind kind;
  std::uint64_t site;
  std::uint64_t use;
  std::uint64_t slot;
  // For a pixel, its coordinates. Else the offset in the extent, the size of the access and the extent's address.
  std::array<std::int64_t, 3> where;
  std::uint64_t extent_size;
  std::array<std::uint64_t, 3> work_item;
};

// A report is this, a Marks for each parameter, a word for each site, and two scratch areas. It starts as zeros. A
// mark is set if it equals the launch's stamp, so that a report with no fault can be used again.
constexpr std::size_t kMaxFaults = 32;
struct ReportHead {
  std::uint32_t fault_count;
  std::uint8_t unverified;  // marks an access through a pointer that could not be traced, and may be right
  std::array<Fault, kMaxFaults> faults;
};

constexpr std::size_t kGranules = 1022;
struct Marks {
  std::uint8_t loaded;
  std::uint8_t stored;
  std::array<std::uint8_t, kGranules> changed;  // parts of the shadow
};

// That of the largest type.
constexpr std::size_t kScratchAlignment = 128;

constexpr std::size_t aligned_for_scratch(std::size_t size) {
  return (size + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
}

struct ReportLayout {
  constexpr ReportLayout(std::size_t parameters, std::size_t site_count, std::size_t scratch_size)
      : sites(sizeof(ReportHead) + parameters * sizeof(Marks)),
        zeros(aligned_for_scratch(sites + site_count * sizeof(std::uint32_t))),
        sink(zeros + scratch_size),
        size(sink + scratch_size) {}

  std::size_t sites;
  std::size_t zeros;  // what a refused load gets
  std::size_t sink;   // where a refused store goes
  std::size_t size;
};

}  // namespace clsan::rewrite
