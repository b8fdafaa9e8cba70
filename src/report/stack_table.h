#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "report/finding.h"
#include "report/modules.h"
#include "report/owned_mutex.h"
#include "report/python_frames.h"

namespace clsan::report {

// Innermost first.
struct StoredStack {
  std::span<const CodeAddress> native;
  std::span<const PythonFrame* const> python;
};

// Gives each distinct stack an id and keeps it for good. To bound its memory it keeps fewer and fewer frames of new
// stacks beyond `capacity`; a program has only so many innermost frames. Thread-safe.
class StackTable {
 public:
  explicit StackTable(std::size_t capacity) : capacity_(capacity) {}

  // `addresses` lie inside instructions of modules that are loaded now.
  StackId intern(std::span<const std::uintptr_t> addresses, std::span<const PythonFrame> python);

  StoredStack find(StackId id) const;

  // How often a stack was cut short or dropped.
  std::uint64_t losses() const { return losses_; }

  void before_fork() { mutex_.lock(); }
  void after_fork() { mutex_.unlock(); }

 private:
  // Many Python stacks run on one native stack.
  using Key = std::pair<const std::vector<CodeAddress>*, std::vector<const PythonFrame*>>;

  StackId known_id(const std::vector<CodeAddress>& native, std::span<const PythonFrame> python) const;
  std::size_t depth_for_new_stacks() const;

  const std::size_t capacity_;
  mutable OwnedMutex mutex_;
  ModuleMap modules_;
  std::set<std::vector<CodeAddress>> native_stacks_;
  std::set<PythonFrame> python_frames_;
  std::map<Key, StackId> ids_;
  std::vector<const Key*> by_id_;
  std::atomic<std::uint64_t> losses_ = 0;
};

// The process's table.
StackTable& stack_table();

}  // namespace clsan::report
