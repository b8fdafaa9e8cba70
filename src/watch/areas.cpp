#include "watch/areas.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <string>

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

// System calls, because libc's are points where a thread can be cancelled.
int open_file(const char* path) { return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)); }

// Until `visit` returns false. A stream would use the program's allocator.
template <class Visit>
void for_each_line(const char* path, Visit visit) {
  const int file = open_file(path);
  if (file < 0) return;
  std::string text;
  char piece[4096];
  bool wanted = true;
  for (long size = 0; wanted && (size = syscall(SYS_read, file, piece, sizeof piece)) > 0;) {
    text.append(piece, size);
    std::size_t start = 0;
    for (std::size_t end = 0; wanted && (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      text[end] = '\0';
      wanted = visit(&text[start]);
    }
    text.erase(0, start);
  }
  syscall(SYS_close, file);
}

std::optional<Area> search_listing(std::uintptr_t address) {
  std::optional<Area> found;
  for_each_line(kMaps, [&](const char* line) {
    Range range;
    char flags[5]{};
    std::uint64_t inode = 0;
    std::sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64, &range.begin, &range.end, flags, &inode);
    if (range.contains(address))
      found = Area{range, flags[0] == 'r', flags[1] == 'w', flags[2] == 'x', flags[3] == 's', inode == 0};
    return range.end <= address;
  });
  return found;
}

}  // namespace

std::optional<Area> area_at(std::uintptr_t address) {
  while (kernel_answers_queries) {
    const bool fresh = maps_file < 0;
    if (fresh && (maps_file = open_file(kMaps)) < 0) return std::nullopt;
    AreaQuery query{.address = address};
    if (ioctl(maps_file, kQueryRequest, &query) == 0) {
      const auto has = [&](int bit) { return (query.flags >> bit & 1) != 0; };
      return Area{{query.begin, query.end}, has(0), has(1), has(2), has(3), query.inode == 0};
    }
    if (errno == ENOENT) return std::nullopt;
    // An older file may have been closed by the program, and its number is then no longer clsan's.
    if (fresh) syscall(SYS_close, maps_file);
    kernel_answers_queries = !fresh;
    maps_file = -1;
  }
  return search_listing(address);
}

bool areas_are_slow_to_find() { return !kernel_answers_queries; }

void forget_area_source() { maps_file = -1; }

bool is_private(Range bytes) {
  while (!bytes.empty()) {
    const std::optional<Area> area = area_at(bytes.begin);
    if (!area || area->shared) return false;
    bytes.begin = area->range.end;
  }
  return true;
}

bool is_mapped(std::uintptr_t address) {
  unsigned char resident = 0;
  return syscall(SYS_mincore, page_floor(address), page_size(), &resident) == 0;
}

bool is_traced() {
  int tracer = 0;
  for_each_line("/proc/thread-self/status",
                [&](const char* line) { return std::sscanf(line, "TracerPid: %d", &tracer) != 1; });
  return tracer != 0;
}

std::optional<std::size_t> address_space_left() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  std::size_t pages = limit.rlim_cur / page_size();
  for_each_line("/proc/self/statm", [&](const char* line) { return std::sscanf(line, "%zu", &pages) != 1; });
  return Range{pages * page_size(), limit.rlim_cur}.size();
}

}  // namespace clsan::watch
