#include "report/stacks.h"

#include <alloca.h>
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "arch/frames.h"
#include "arch/machine.h"
#include "report/stack_table.h"
#include "report/stack_walk.h"
#include "report/symbolizer.h"

namespace clsan::report {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::StartsWith;

Frames frames_of(StackId stack) {
  static Symbolizer symbolizer;
  return symbolizer.frames_of(stack);
}

std::vector<std::string> functions_of(StackId stack) {
  std::vector<std::string> names;
  for (const Frame& frame : frames_of(stack)) names.push_back(frame.function.substr(frame.function.rfind(':') + 1));
  return names;
}

std::uintptr_t address_of(const volatile void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

[[gnu::noinline]] StackId leaf() { return capture_stack(); }

constexpr int kInlinedLine = __LINE__ + 1;
[[gnu::always_inline]] inline StackId inlined() { return leaf(); }

// Every path has the same depth and stack pointer, and differs only in the lines that it takes.
constexpr int kLeftLine = __LINE__ + 5;
thread_local volatile int last_turn = 0;  // keeps the two calls apart
[[gnu::noinline]] StackId descend(unsigned path, int depth) {
  if (depth == 0) return leaf();
  if (path % 2 == 0) {
    const StackId left = descend(path / 2, depth - 1);
    last_turn = 1;
    return left;
  }
  const StackId right = descend(path / 2, depth - 1);
  last_turn = 2;
  return right;
}

TEST(Stacks, StartAtTheCallerAndShowInlinedCalls) {
  const Frames frames = frames_of(inlined());
  ASSERT_GE(frames.size(), 3);
  EXPECT_THAT(frames[0].function, EndsWith("leaf"));
  EXPECT_TRUE(frames[0].site);
  EXPECT_THAT(frames[1].function, EndsWith("inlined"));
  EXPECT_THAT(frames[1].file, EndsWith("/stacks_test.cpp"));
  EXPECT_EQ(frames[1].line, kInlinedLine);
  EXPECT_EQ(frames[1].offset, frames[2].offset);
  EXPECT_THAT(frames[1].module, EndsWith("/report_tests"));
  EXPECT_EQ(frames[1].build_id.size(), 40);
}

TEST(Stacks, RememberedWalksAreNeverMixedUp) {
  for (const int depth : {6, 11}) {
    const unsigned paths = 1U << depth;
    for (unsigned turn = 0; turn < 3 * paths; ++turn) {
      const unsigned path = turn * 37 % paths;
      const Frames frames = frames_of(descend(path, depth));
      unsigned shown = 0;
      for (int i = 0; i < depth; ++i) shown = 2 * shown + (frames[2 + i].line == kLeftLine ? 0 : 1);
      ASSERT_EQ(shown, path);
    }
  }
}

// The number that the cache has for this stack, which gets `number` if it is new.
[[gnu::noinline]] StackId numbered(WalkCache& cache, StackId number) {
  Walk& walk = cache.walk_from(caller());
  return walk.id != 0 ? walk.id : walk.id = number;
}

[[gnu::noinline]] StackId numbered_along(unsigned path, int depth, WalkCache& cache, StackId number) {
  if (depth == 0) return numbered(cache, number);
  if (path % 2 == 0) {
    const StackId left = numbered_along(path / 2, depth - 1, cache, number);
    last_turn = 1;
    return left;
  }
  const StackId right = numbered_along(path / 2, depth - 1, cache, number);
  last_turn = 2;
  return right;
}

TEST(WalkCache, KeepsThousandsOfWalksAndStartsAfreshWhenFull) {
  for (const unsigned limit : {65'536U, 3000U}) {
    constexpr unsigned kPaths = 4096;
    WalkCache cache(limit);
    unsigned remembered = 0;
    for (unsigned turn = 0; turn < 2 * kPaths; ++turn) {
      const StackId number = numbered_along(turn, 12, cache, turn + 1);
      ASSERT_EQ((number - 1) % kPaths, turn % kPaths);
      remembered += number != turn + 1;
    }
    EXPECT_EQ(remembered, limit > kPaths ? kPaths : 0);
  }
}

TEST(Stacks, AreEqualAcrossThreads) {
  std::vector<StackId> stacks(4);
  std::vector<std::thread> threads;
  threads.reserve(stacks.size());
  for (StackId& stack : stacks) threads.emplace_back([&stack] { stack = descend(5, 40); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(stacks, testing::Each(stacks[0]));
  EXPECT_EQ(frames_of(stacks[0]).size(), 32);
}

[[gnu::noinline]] StackId with_scratch(std::size_t size) {
  auto* scratch = static_cast<volatile char*>(alloca(size));
  scratch[0] = 1;
  return leaf();
}
[[gnu::noinline]] StackId with_one_more_frame(std::size_t size) { return with_scratch(size); }

TEST(Stacks, FramesOfVaryingSizeAreToldApart) {
  for (std::size_t size = 16; size < 512; size += 16) {
    EXPECT_THAT(functions_of(with_scratch(size))[2], EndsWith("TestBody"));
    EXPECT_EQ(functions_of(with_one_more_frame(size))[2], "with_one_more_frame");
  }
}

TEST(Stacks, CanBeTakenWhileAThreadEnds) {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* out) { *static_cast<StackId*>(out) = leaf(); });
  StackId last = 0;
  std::thread([&] {
    leaf();
    pthread_setspecific(key, &last);
  }).join();
  EXPECT_THAT(functions_of(last), Contains("leaf"));
}

#ifdef __SANITIZE_THREAD__
constexpr bool kHandlersMayAllocate = false;
#else
constexpr bool kHandlersMayAllocate = true;
#endif

RawStack interrupted;
StackId inside_handler = 0;

constexpr int kLoadLine = __LINE__ + 1;
[[gnu::noinline, gnu::no_sanitize("thread")]] char load_first(const volatile char* page) { return page[0]; }
[[gnu::noinline, gnu::no_sanitize("thread")]] char load_other(const volatile char* page) { return page[1]; }

TEST(Stacks, AnInterruptedOneStartsAtTheFault) {
  struct sigaction action {};
  struct sigaction previous {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* info, void* context) {
    capture_interrupted_stack(interrupted, arch::program_counter(*static_cast<ucontext_t*>(context)));
    if (kHandlersMayAllocate) inside_handler = leaf();
    mprotect(reinterpret_cast<void*>(address_of(info->si_addr) & ~std::uintptr_t{1}), 1, PROT_READ);
  };
  sigaction(SIGSEGV, &action, &previous);
  auto* page = static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

  for (const auto load : {load_first, load_other, load_first}) {
    mprotect(page, 1, PROT_NONE);
    load(page);
    const Frames frames = frames_of(intern(interrupted));
    ASSERT_GE(frames.size(), 2);
    EXPECT_EQ(frames[0].line, load == load_first ? kLoadLine : kLoadLine + 1);
    EXPECT_THAT(frames[1].function, EndsWith("TestBody"));
    if (!kHandlersMayAllocate) continue;
    EXPECT_THAT(functions_of(inside_handler), Contains(load == load_first ? "load_first" : "load_other"));
  }
  sigaction(SIGSEGV, &previous, nullptr);
  munmap(page, 1);
}

TEST(Stacks, AnInterruptionThatIsNotOnTheStackGivesOneFrame) {
  RawStack stack;
  capture_interrupted_stack(stack, 0x1000);
  EXPECT_EQ(stack.depth, 1);
  EXPECT_EQ(stack.frames[0], 0x1000);
  EXPECT_EQ(frames_of(intern(stack)).at(0).module, "");
}

[[gnu::noinline]] std::optional<FrameMark> find_frame(std::uintptr_t address) {
  const std::vector<FrameMark> marks = frames_from(address);
  return marks.empty() ? std::nullopt : std::optional(marks[0]);
}

[[gnu::noinline, gnu::no_sanitize("address")]] bool finds_own_frame() {
  volatile int local = 0;
  const std::optional<FrameMark> mark = find_frame(address_of(&local));
  return mark && arch::return_address_in(mark->value) == address_of(__builtin_return_address(0)) &&
         *reinterpret_cast<std::uintptr_t*>(mark->slot) == mark->value && mark->end > address_of(&local);
}

TEST(FramesFrom, FindsTheReturnAddressOfTheFrame) {
  for (int turn = 0; turn < 3; ++turn) EXPECT_TRUE(finds_own_frame());
}

TEST(FramesFrom, KnowsNothingOfOtherMemory) {
  const auto on_heap = std::make_unique<int>();
  EXPECT_FALSE(find_frame(address_of(on_heap.get())));
  EXPECT_FALSE(find_frame(address_of(&interrupted)));
  const std::uintptr_t on_main_stack = address_of(__builtin_frame_address(0));
  std::thread([&] { EXPECT_FALSE(find_frame(on_main_stack)); }).join();
}

template <typename Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

Frame frame_of_closed_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  const StackId stack = symbol<StackId(StackId(*)())>(plugin, "call_from_plugin")(leaf);
  dlclose(plugin);
  EXPECT_EQ(dlopen(path, RTLD_NOW | RTLD_NOLOAD), nullptr);
  return frames_of(stack).at(1);
}

TEST(Modules, OnesThatCameLateAndAreGoneKeepTheirSymbols) {
  ASSERT_FALSE(frames_of(leaf()).empty());
  const Frame frame = frame_of_closed_plugin(PLUGIN);
  EXPECT_EQ(frame.function, "call_from_plugin");
  EXPECT_THAT(frame.file, EndsWith("/plugin.cpp"));
  EXPECT_EQ(frame.line, 1);

  const Frame stripped = frame_of_closed_plugin(STRIPPED_PLUGIN);
  EXPECT_EQ(stripped.function, "call_from_plugin");
  EXPECT_EQ(stripped.file, "");
  EXPECT_THAT(stripped.module, EndsWith("stripped_plugin.so"));
  EXPECT_NE(stripped.offset, 0);
}

TEST(Modules, TheLibrarysOwnFramesAreDropped) {
  void* probe = dlopen(PROBE, RTLD_NOW);
  ASSERT_NE(probe, nullptr) << dlerror();
  const StackId stack = symbol<StackId()>(probe, "probe_capture")();
  const std::string text = symbol<const char*(StackId)>(probe, "probe_describe")(stack);
  EXPECT_THAT(text.substr(0, text.find('\n')), testing::AllOf(StartsWith("*"), testing::HasSubstr("stacks_test.cpp")));
}

TEST(Modules, AMomentWithoutDescriptorsCostsNoLaterLine) {
  Symbolizer symbolizer;
  const StackId stack = leaf();
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const Frames meanwhile = symbolizer.frames_of(stack);
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(meanwhile.at(0).line, 0);
  EXPECT_EQ(symbolizer.misses(), meanwhile.size());
  EXPECT_NE(symbolizer.frames_of(stack).at(0).line, 0);
}

TEST(StackTable, KeepsLessOfNewStacksAsItFills) {
  StackTable table(2);
  std::vector<std::size_t> depths;
  for (const std::uintptr_t address : {1, 2, 3, 4, 5, 6, 1})
    depths.push_back(table.find(table.intern(std::vector(20, address), {})).native.size());
  EXPECT_THAT(depths, testing::ElementsAre(20, 20, 12, 12, 4, 4, 20));
  EXPECT_EQ(table.losses(), 4);
}

}  // namespace
}  // namespace clsan::report
