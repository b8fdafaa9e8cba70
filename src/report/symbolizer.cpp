#include "report/symbolizer.h"

#include <algorithm>

#include "report/paths.h"
#include "report/sites.h"
#include "report/stack_table.h"

namespace clsan::report {
namespace {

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

Frames Symbolizer::frames_at(CodeAddress address) {
  if (address.module == nullptr) return Frames(1);
  if (const auto found = frames_.find(address); found != frames_.end()) return found->second;
  auto& [path, symbols] = modules_[address.module];
  if (!symbols) {
    path = with_real_folder(address.module->path);
    symbols = ModuleSymbols::read(path);
  }
  Frames frames = symbols ? symbols->frames_at(address.offset) : Frames(1);
  for (Frame& frame : frames) {
    frame.module = path;
    frame.build_id = address.module->build_id;
    frame.offset = address.offset;
  }
  if (symbols)
    frames_.emplace(address, frames);
  else
    ++misses_;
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
    const Frames inlined = frames_at(address);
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
