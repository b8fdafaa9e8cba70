#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace clsan::report {

struct PythonFrame {
  std::string function;
  std::string file;
  int line = 0;

  bool operator<(const PythonFrame& other) const {
    return std::tie(line, function, file) < std::tie(other.line, other.function, other.file);
  }
};

// CPython's state for the calling thread, or null. Safe in a signal handler.
const void* current_python_thread();

// The Python calls of a thread that is standing still in C code. Only that thread changes them, so reading them needs
// no GIL. Empty for an interpreter whose layout is not known.
class PythonStack {
 public:
  explicit PythonStack(const void* thread);

  bool empty() const { return depth_ == 0; }

  // Equal for stacks with equal frames(), and much cheaper.
  std::uint64_t hash() const;

  std::vector<PythonFrame> frames() const;

 private:
  struct Call {
    const char* code;
    int instruction;  // in bytes
  };

  std::array<Call, 32> calls_;
  std::size_t depth_ = 0;
};

}  // namespace clsan::report
