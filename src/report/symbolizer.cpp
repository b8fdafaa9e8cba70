#include "report/symbolizer.h"

#include <backtrace.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "report/function_name.h"
#include "report/sites.h"
#include "report/stack_table.h"

namespace {

thread_local bool inside_libbacktrace = false;

using ModuleVisitor = int (*)(dl_phdr_info*, std::size_t, void*);

}  // namespace

// libbacktrace reads the symbols of all loaded modules at once, a driver's LLVM among them, and never looks again.
// Shown a process of one file at address zero, it reads just that file, whether it was loaded late or is gone by now.
extern "C" int __real_dl_iterate_phdr(ModuleVisitor visit, void* data);
extern "C" int __wrap_dl_iterate_phdr(ModuleVisitor visit, void* data) {
  if (!inside_libbacktrace) return __real_dl_iterate_phdr(visit, data);
  dl_phdr_info only_module{};
  only_module.dlpi_name = "";
  inside_libbacktrace = false;
  return visit(&only_module, sizeof only_module, data);
}

namespace clsan::report {
namespace {

// Missing symbols leave a frame with its module and offset.
void ignore_error(void*, const char*, int) {}

Frames source_frames(backtrace_state* symbols, std::uintptr_t offset) {
  Frames frames;
  const auto collect = [](void* out, std::uintptr_t, const char* file, int line, const char* function) {
    Frame& frame = static_cast<Frames*>(out)->emplace_back();
    if (function != nullptr) frame.function = function_name(function);
    if (file != nullptr) frame.file = std::filesystem::path(file).lexically_normal();
    frame.line = line;
    return 0;
  };
  backtrace_pcinfo(symbols, offset, collect, ignore_error, &frames);
  return frames;
}

std::string symbol_at(backtrace_state* symbols, std::uintptr_t offset) {
  std::string name;
  const auto collect = [](void* out, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    if (symbol != nullptr) *static_cast<std::string*>(out) = function_name(symbol);
  };
  backtrace_syminfo(symbols, offset, collect, ignore_error, &name);
  return name;
}

Frame to_frame(const PythonFrame* call) {
  return {.function = call->function, .file = call->file, .line = call->line, .python = true};
}

// They take the place of the interpreter's own frames.
void insert_python_frames(Frames& frames, std::span<const PythonFrame* const> python) {
  Frames calls(python.size());
  std::ranges::transform(python, calls.begin(), to_frame);
  frames.insert(std::ranges::find_if(frames, is_python_interpreter), calls.begin(), calls.end());
  std::erase_if(frames, is_python_interpreter);
}

}  // namespace

backtrace_state* Symbolizer::symbols_of(const Module& module) {
  const auto [entry, is_new] = symbols_.try_emplace(&module);
  // In place of a file that is missing, libbacktrace would read the main program.
  if (is_new && access(module.path.c_str(), R_OK) == 0) {
    entry->second = backtrace_create_state(module.path.c_str(), 0, ignore_error, nullptr);
    inside_libbacktrace = true;
    if (entry->second != nullptr) symbol_at(entry->second, 0);  // the first question reads the file
    inside_libbacktrace = false;
  }
  return entry->second;
}

const Frames& Symbolizer::frames_at(CodeAddress address) {
  Frames& frames = frames_[address];
  if (!frames.empty()) return frames;
  backtrace_state* symbols = address.module != nullptr ? symbols_of(*address.module) : nullptr;
  if (symbols != nullptr) frames = source_frames(symbols, address.offset);
  if (frames.empty()) frames.emplace_back();
  if (symbols != nullptr && frames.back().function.empty()) frames.back().function = symbol_at(symbols, address.offset);
  if (address.module == nullptr) return frames;
  for (Frame& frame : frames) {
    frame.module = address.module->path;
    frame.build_id = address.module->build_id;
    frame.offset = address.offset;
  }
  return frames;
}

Frames Symbolizer::frames_of(StackId stack) { return resolve(stack, false); }

Frames Symbolizer::frames_up_to_site(StackId stack) { return resolve(stack, true); }

Frames Symbolizer::resolve(StackId stack, bool stop_at_site) {
  const StoredStack stored = stack_table().find(stack);
  const auto is_users_python = [](const PythonFrame* call) { return is_users_code(to_frame(call)); };
  const bool python_has_site = std::ranges::any_of(stored.python, is_users_python);
  Frames frames;
  for (const CodeAddress address : stored.native) {
    const Frames& inlined = frames_at(address);
    frames.insert(frames.end(), inlined.begin(), inlined.end());
    const bool has_site =
        std::ranges::any_of(inlined, is_users_code) || (python_has_site && is_python_interpreter(inlined.back()));
    if (stop_at_site && has_site) break;
  }
  if (!stored.python.empty()) insert_python_frames(frames, stored.python);
  mark_site(frames);
  return frames;
}

}  // namespace clsan::report
