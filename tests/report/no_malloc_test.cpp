// A signal handler may have interrupted malloc, and a program that crashes may have wrecked its heap. The library has
// an operator new of its own, so this file counts every other way to malloc.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "report/reporter.h"
#include "report/stacks.h"
#include "tests/report/temporary_folder.h"

namespace {

thread_local int allocations = 0;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);

void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* block, std::size_t size) noexcept { return ++allocations, __libc_realloc(block, size); }
}
#pragma GCC visibility pop

void* operator new(std::size_t size) { return __libc_malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }

namespace clsan::report {
namespace {

using NoMalloc = InTemporaryFolder;

TEST_F(NoMalloc, ForStacksFindingsCrashesAndTheSummary) {
  constexpr std::array<std::string_view, 1> kRules{"rule"};
  setenv("CLSAN_OPTIONS", "log_dir=logs:quiet=1", 1);
  Reporter reporter(kRules, "loader");
  std::filesystem::create_symlink(PLUGIN, "plugin.so");
  void* plugin = dlopen("./plugin.so", RTLD_NOW);
  ASSERT_NE(plugin, nullptr);
  ASSERT_GT(allocations, 0) << "the C library's own calls are counted";

  allocations = 0;
  RawStack interrupted;
  capture_interrupted_stack(interrupted, reinterpret_cast<std::uintptr_t>(&intern));
  reporter.report({.rule = "rule", .main = {"load", intern(interrupted)}, .related = {{"call", capture_stack()}}});
  reporter.report_crash("a fault", capture_stack(), true);
  reporter.write_summary({});
  EXPECT_EQ(allocations, 0);
  dlclose(plugin);
}

}  // namespace
}  // namespace clsan::report
