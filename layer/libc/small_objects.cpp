// The library's own operator new and delete, which the program never sees.
//
// Every command makes and ends a few small objects. glibc caches only seven of a size for each thread; the rest would
// contend for the arena with the driver's threads.
#include <pthread.h>

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

namespace {

constexpr std::size_t kStep = 32;
constexpr std::size_t kLargest = 768;
constexpr std::size_t kMostCachedBytes = 1 << 20;

struct Spare {
  Spare* next;
};

struct Cache {
  std::array<Spare*, kLargest / kStep + 1> spares{};
  std::size_t bytes = 0;
};

thread_local constinit Cache* cache = nullptr;
thread_local constinit bool thread_is_ending = false;

std::size_t size_class(std::size_t size) { return size <= kStep ? 1 : (size + kStep - 1) / kStep; }

void drop_cache(void*) {
  thread_is_ending = true;
  for (Spare* spare : cache->spares) {
    while (spare) std::free(std::exchange(spare, spare->next));
  }
  std::free(std::exchange(cache, nullptr));
}

bool make_cache() {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, drop_cache) == 0;
  void* const memory = has_key && !thread_is_ending ? std::malloc(sizeof(Cache)) : nullptr;
  if (!memory) return false;
  cache = new (memory) Cache;
  pthread_setspecific(key, cache);
  return true;
}

}  // namespace

void* operator new(std::size_t size) {
  if (size <= kLargest) {
    const std::size_t index = size_class(size);
    size = index * kStep;
    if (Spare* const spare = cache ? cache->spares[index] : nullptr) {
      cache->spares[index] = spare->next;
      cache->bytes -= size;
      return spare;
    }
  }
  void* const memory = std::malloc(size);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, std::size_t size) noexcept {
  if (!memory || size > kLargest || (!cache && !make_cache()) || cache->bytes >= kMostCachedBytes)
    return std::free(memory);
  const std::size_t index = size_class(size);
  cache->spares[index] = new (memory) Spare{cache->spares[index]};
  cache->bytes += index * kStep;
}
