#include "report/stack_table.h"

namespace clsan::report {
namespace {

constexpr std::size_t kCapacity = 65536;
constexpr std::size_t kFullDepth = 32;
constexpr std::size_t kShortDepth = 12;
constexpr std::size_t kLeastDepth = 4;

}  // namespace

StackId StackTable::known_id(const std::vector<CodeAddress>& native, std::span<const PythonFrame> python) const {
  const auto stored = native_stacks_.find(native);
  if (stored == native_stacks_.end()) return 0;
  Key key{&*stored, {}};
  for (const PythonFrame& frame : python) {
    const auto found = python_frames_.find(frame);
    if (found == python_frames_.end()) return 0;
    key.second.push_back(&*found);
  }
  const auto found = ids_.find(key);
  return found == ids_.end() ? 0 : found->second;
}

// Only code that is generated without end gets to the last step.
std::size_t StackTable::depth_for_new_stacks() const {
  const std::size_t fills = by_id_.size() / capacity_;
  return fills < 1 ? kFullDepth : fills < 2 ? kShortDepth : fills < 8 ? kLeastDepth : 0;
}

StackId StackTable::intern(std::span<const std::uintptr_t> addresses, std::span<const PythonFrame> python) {
  if (mutex_.is_held_by_this_thread()) {
    ++losses_;
    return 0;
  }
  const std::lock_guard lock(mutex_);
  modules_.refresh();
  std::vector<CodeAddress> native;
  native.reserve(addresses.size());
  for (const std::uintptr_t address : addresses)
    if (const CodeAddress code = modules_.locate(address); !modules_.is_clsan(code.module)) native.push_back(code);

  native.resize(std::min(native.size(), kFullDepth));
  if (const StackId id = known_id(native, python); id != 0) return id;

  const std::size_t depth = depth_for_new_stacks();
  if (std::max(native.size(), python.size()) > depth) ++losses_;
  native.resize(std::min(native.size(), depth));
  python = python.first(std::min(python.size(), depth));

  // Copies, which have no spare capacity.
  Key key{&*native_stacks_.insert(native).first, {}};
  for (const PythonFrame& frame : python) key.second.push_back(&*python_frames_.insert(frame).first);
  const auto [entry, is_new] = ids_.try_emplace(key, static_cast<StackId>(by_id_.size() + 1));
  if (is_new) by_id_.push_back(&entry->first);
  return entry->second;
}

StoredStack StackTable::find(StackId id) const {
  const std::lock_guard lock(mutex_);
  if (id == 0 || id > by_id_.size()) return {};
  const auto& [native, python] = *by_id_[id - 1];
  return {*native, python};
}

StackTable& stack_table() {
  static auto* const table = new StackTable(kCapacity);
  return *table;
}

}  // namespace clsan::report
