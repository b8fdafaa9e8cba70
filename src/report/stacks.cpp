#include "report/stacks.h"

#include <pthread.h>

#include <unordered_map>
#include <vector>

#include "arch/frames.h"
#include "report/hash.h"
#include "report/python_frames.h"
#include "report/stack_table.h"
#include "report/stack_walk.h"

namespace clsan::report {
namespace {

constexpr std::size_t kMaxPythonStacksPerThread = 65'536;

struct ThreadCache {
  WalkCache walks;
  std::unordered_map<std::uint64_t, StackId> python_stacks;
};

thread_local ThreadCache* thread_cache = nullptr;
thread_local bool thread_cache_in_use = false;

// Lends out the calling thread's cache, unless this call has interrupted another from an allocator hook or a signal.
class CacheLoan {
 public:
  CacheLoan() : granted_(!thread_cache_in_use) { thread_cache_in_use = true; }
  ~CacheLoan() { thread_cache_in_use = !granted_; }
  CacheLoan(const CacheLoan&) = delete;
  CacheLoan& operator=(const CacheLoan&) = delete;

  ThreadCache* get() const {
    if (!granted_) return nullptr;
    if (thread_cache == nullptr) create();
    return thread_cache;
  }

 private:
  // A thread_local with a destructor would be gone before the calls that other destructors make.
  static void create() {
    thread_cache = new ThreadCache;
    if (key_) pthread_setspecific(*key_, thread_cache);
  }

  static std::optional<pthread_key_t> new_key() {
    pthread_key_t key{};
    return pthread_key_create(&key, destroy) == 0 ? std::optional(key) : std::nullopt;
  }

  static void destroy(void* cache) {
    const CacheLoan loan;
    thread_cache = nullptr;
    delete static_cast<ThreadCache*>(cache);
  }

  // Made when the library loads: the first few keys of a process are set without malloc.
  static inline const std::optional<pthread_key_t> key_ = new_key();

  bool granted_;
};

[[gnu::noinline]] StackId intern_walk(const Walk& walk, std::span<const PythonFrame> python) {
  std::vector<std::uintptr_t> calls;
  calls.reserve(walk.marks.size());
  for (const FrameMark& mark : walk.marks) calls.push_back(arch::return_address_in(mark.value) - 1);
  return stack_table().intern(calls, python);
}

[[gnu::noinline]] StackId with_python_frames(ThreadCache& cache, const Walk& walk, const void* thread) {
  const PythonStack python(thread);
  if (python.empty()) return walk.id;
  const std::uint64_t key = mix(python.hash(), walk.id);
  if (const auto found = cache.python_stacks.find(key); found != cache.python_stacks.end()) return found->second;
  if (cache.python_stacks.size() == kMaxPythonStacksPerThread) cache.python_stacks.clear();
  return cache.python_stacks[key] = intern_walk(walk, python.frames());
}

}  // namespace

[[gnu::noinline]] StackId capture_stack() { return capture_stack(caller()); }

StackId capture_stack(Caller from) {
  const CacheLoan loan;
  ThreadCache* cache = loan.get();
  if (cache == nullptr) return 0;
  Walk& walk = cache->walks.walk_from(from);
  if (walk.id == 0) walk.id = intern_walk(walk, {});
  const void* const python_thread = current_python_thread();
  return python_thread == nullptr ? walk.id : with_python_frames(*cache, walk, python_thread);
}

void capture_interrupted_stack(RawStack& out, std::uintptr_t interrupted_pc) {
  walk_interrupted(out, interrupted_pc);
  out.python_thread = current_python_thread();
}

void capture_signalled_stack(RawStack& out) { capture_interrupted_stack(out, latest_interrupted_pc()); }

StackId intern(const RawStack& stack) {
  return stack_table().intern({stack.frames.data(), stack.depth}, PythonStack(stack.python_thread).frames());
}

[[gnu::noinline]] std::vector<FrameMark> frames_from(std::uintptr_t address) {
  const CacheLoan loan;
  ThreadCache* cache = loan.get();
  if (cache == nullptr) return {};
  const Walk& walk = cache->walks.walk_from(caller());
  for (std::size_t i = 1; i < walk.checkable; ++i) {
    if (walk.marks[i - 1].end <= address && address < walk.marks[i].end)
      return {walk.marks.data() + i, walk.marks.data() + walk.checkable};
  }
  return {};
}

}  // namespace clsan::report
