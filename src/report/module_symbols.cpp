#include "report/module_symbols.h"

#include <backtrace.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <span>

#include "report/function_name.h"

// The linker's --wrap puts these three functions between libbacktrace and what it calls.
namespace {

thread_local bool reading_module = false;
thread_local bool reading_units = false;

using ModuleVisitor = int (*)(dl_phdr_info*, std::size_t, void*);
using Comparison = int (*)(const void*, const void*);

// libbacktrace's `unit_addrs`: code that a compilation unit claims.
struct UnitRange {
  std::uint64_t low;
  std::uint64_t high;
  const void* unit;
};

// Every unit that has a copy of an inline function claims the one that the linker kept, in the middle of another unit's
// range. Up to gcc 14, libbacktrace looks only at the last range that starts below an address, and so misses all that
// follows such a function. This gives each nested range over to the one around it.
void dissolve_nested(std::span<UnitRange> sorted) {
  const UnitRange* around = nullptr;
  for (UnitRange& range : sorted) {
    if (range.low <= 1) continue;  // where the linker puts discarded code
    if (around != nullptr && range.high <= around->high)
      range = {range.low, around->high, around->unit};
    else
      around = &range;
  }
}

}  // namespace

extern "C" {

// libbacktrace reads the symbols of all loaded modules at once, a driver's LLVM among them, and never looks again.
// Shown a process of one file at address zero, it reads just that file, whether it was loaded late or is gone by now.
int __real_dl_iterate_phdr(ModuleVisitor visit, void* data);
int __wrap_dl_iterate_phdr(ModuleVisitor visit, void* data) {
  if (!reading_module) return __real_dl_iterate_phdr(visit, data);
  dl_phdr_info only_module{};
  only_module.dlpi_name = "";
  reading_module = false;
  return visit(&only_module, sizeof only_module, data);
}

int __real_backtrace_dwarf_add(void*, void*, void*, void*, void*, void*, void*, void*, void*);
int __wrap_backtrace_dwarf_add(void* state, void* base, void* sections, void* big_endian, void* alternative,
                               void* on_error, void* data, void* look_up, void* entry) {
  reading_units = true;
  const int added =
      __real_backtrace_dwarf_add(state, base, sections, big_endian, alternative, on_error, data, look_up, entry);
  reading_units = false;
  return added;
}

void __real_backtrace_qsort(void* items, std::size_t count, std::size_t size, Comparison compare);
void __wrap_backtrace_qsort(void* items, std::size_t count, std::size_t size, Comparison compare) {
  __real_backtrace_qsort(items, count, size, compare);
  if (reading_units && size == sizeof(UnitRange)) dissolve_nested({static_cast<UnitRange*>(items), count});
}
}

namespace clsan::report {
namespace {

// Missing symbols leave a frame with its module and offset.
void ignore_error(void*, const char*, int) {}

}  // namespace

std::optional<ModuleSymbols> ModuleSymbols::read(const std::string& path) {
  ModuleSymbols symbols;
  // In place of a file that is missing, libbacktrace would read the main program.
  if (access(path.c_str(), R_OK) != 0) return symbols;
  symbols.state_ = backtrace_create_state(path.c_str(), 0, ignore_error, nullptr);
  if (symbols.state_ == nullptr) return symbols;

  bool lacks_descriptors = false;
  const auto ignore_symbol = [](void*, std::uintptr_t, const char*, std::uintptr_t, std::uintptr_t) {};
  const auto note_error = [](void* lacks, const char*, int error) {
    if (error == EMFILE || error == ENFILE) *static_cast<bool*>(lacks) = true;
  };
  // The first question reads the file, and is the only one that uses `path`.
  reading_module = true;
  backtrace_syminfo(symbols.state_, 0, ignore_symbol, note_error, &lacks_descriptors);
  reading_module = false;
  return lacks_descriptors ? std::nullopt : std::optional(symbols);
}

Frames ModuleSymbols::frames_at(std::uintptr_t offset) const {
  const auto add_line = [](void* out, std::uintptr_t, const char* file, int line, const char* function) {
    Frame& frame = static_cast<Frames*>(out)->emplace_back();
    if (function != nullptr) frame.function = function_name(function);
    if (file != nullptr) frame.file = std::filesystem::path(file).lexically_normal();
    frame.line = line;
    return 0;
  };
  const auto add_name = [](void* out, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    if (symbol != nullptr) static_cast<Frame*>(out)->function = function_name(symbol);
  };
  Frames frames;
  if (state_ != nullptr) backtrace_pcinfo(state_, offset, add_line, ignore_error, &frames);
  if (frames.empty()) frames.emplace_back();
  if (state_ != nullptr && frames.back().function.empty())
    backtrace_syminfo(state_, offset, add_name, ignore_error, &frames.back());
  return frames;
}

}  // namespace clsan::report
