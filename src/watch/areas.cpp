// Asks the kernel about memory areas.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "watch/pages.h"

namespace clsan::watch {
namespace {

constexpr const char* kMaps = "/proc/self/maps";

// PROCMAP_QUERY of Linux 6.11, which older headers lack.
struct AreaQuery {
  std::uint64_t size = sizeof(AreaQuery);
  std::uint64_t query_flags = 0;
  std::uint64_t address = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t flags = 0;
  std::uint64_t page_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::uint64_t unused[4]{};
};
constexpr unsigned long kQueryRequest = _IOWR('f', 17, AreaQuery);

int maps_file = -1;
bool kernel_answers_queries = true;

std::optional<Area> search_listing(std::uintptr_t address) {
  std::FILE* listing = std::fopen(kMaps, "re");
  if (!listing) return std::nullopt;
  std::optional<Area> found;
  Range range;
  char flags[5];
  std::uint64_t inode = 0;
  while (range.end <= address && std::fscanf(listing, "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64 "%*[^\n]",
                                             &range.begin, &range.end, flags, &inode) == 4) {
    if (!range.contains(address)) continue;
    found = Area{range, flags[0] == 'r', flags[1] == 'w', flags[2] == 'x', flags[3] == 's', inode == 0};
  }
  std::fclose(listing);
  return found;
}

}  // namespace

std::optional<Area> area_at(std::uintptr_t address) {
  if (kernel_answers_queries) {
    if (maps_file < 0) maps_file = open(kMaps, O_RDONLY | O_CLOEXEC);
    AreaQuery query{.address = address};
    if (ioctl(maps_file, kQueryRequest, &query) == 0) {
      const auto has = [&](int bit) { return (query.flags >> bit & 1) != 0; };
      return Area{{query.begin, query.end}, has(0), has(1), has(2), has(3), query.inode == 0};
    }
    if (errno == ENOENT) return std::nullopt;
    kernel_answers_queries = false;
  }
  return search_listing(address);
}

bool areas_are_slow_to_find() { return !kernel_answers_queries; }

void forget_area_source() { maps_file = -1; }

}  // namespace clsan::watch
