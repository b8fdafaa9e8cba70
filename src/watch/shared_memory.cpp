#include "watch/shared_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "watch/pages.h"

namespace clsan::watch {

std::shared_ptr<SharedMemory> SharedMemory::make(std::size_t size) {
  // Each takes one of the memory areas that the program needs too.
  constexpr std::size_t kMostAlive = 4096;
  if (alive_ >= kMostAlive) return nullptr;
  std::shared_ptr<SharedMemory> memory(new SharedMemory);
  void* const made = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (made == MAP_FAILED) return nullptr;
  memory->range_ = pages_around(Range::of(made, size));
  return memory;
}

SharedMemory::~SharedMemory() {
  --alive_;
  if (!range_.empty()) syscall(SYS_munmap, range_.begin, range_.size());
}

}  // namespace clsan::watch
