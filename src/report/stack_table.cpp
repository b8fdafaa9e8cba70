#include "report/stack_table.h"

namespace clsan::report {
namespace {

constexpr std::size_t kCapacity = 65536;
constexpr std::size_t kFullDepth = 32;
constexpr std::size_t kShortDepth = 8;

}  // namespace

StackId StackTable::intern(std::span<const std::uintptr_t> addresses, std::span<const PythonFrame> python) {
  const std::lock_guard lock(mutex_);
  if (by_id_.size() == capacity_) {
    ++losses_;
    return 0;
  }

  modules_.refresh();
  std::vector<CodeAddress> native;
  native.reserve(addresses.size());
  for (const std::uintptr_t address : addresses)
    if (const CodeAddress code = modules_.locate(address); !modules_.is_clsan(code.module)) native.push_back(code);

  const std::size_t depth = by_id_.size() < capacity_ / 2 ? kFullDepth : kShortDepth;
  if (depth == kShortDepth && std::max(native.size(), python.size()) > depth) ++losses_;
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

std::uint64_t StackTable::losses() const {
  const std::lock_guard lock(mutex_);
  return losses_;
}

StackTable& stack_table() {
  static auto* const table = new StackTable(kCapacity);
  return *table;
}

}  // namespace clsan::report
