// Kernels of a scenario's own, for the option `kernels`.
#pragma once

#include <initializer_list>

#include "support/device.h"

// Starts a Source whose text is a raw string that opens on the same line.
#define HERE __FILE__, __LINE__

// OpenCL C that keeps its line numbers in the C++ file, so that a comment in it can expect a finding.
struct Source {
  const char* file;
  int line;
  const char* text;

  cl_program create(const Device& cl) const;
  cl_program build(const Device& cl, const char* options = "") const;
  // The kernel named `run`.
  cl_kernel kernel(const Device& cl, const char* options = "") const;
};

// Prints the log of a build that has failed.
void check_build(const Device& cl, cl_program program, cl_int status);

cl_kernel kernel_of(cl_program program, const char* name = "run");

struct Local {
  size_t bytes;
};

struct Argument {
  Argument(int value) : way(Way::number), number(value) {}
  Argument(cl_mem object) : way(Way::object), pointer(object) {}
  Argument(const int* svm) : way(Way::svm), pointer(svm) {}
  Argument(Local local) : way(Way::local), bytes(local.bytes) {}

  enum class Way { number, object, svm, local } way;
  int number = 0;
  const void* pointer = nullptr;
  size_t bytes = 0;
};

// Returns the kernel.
cl_kernel with(cl_kernel kernel, std::initializer_list<Argument> arguments);

constexpr size_t kGroup = 16;  // work-items
constexpr size_t kGroupBytes = kGroup * sizeof(int);
void launch_group(const Device& cl, cl_kernel kernel, How how = {});

// For the tag `same_output`.
void print_ints(const Device& cl, cl_mem buffer, size_t bytes);

// One kernel that makes whichever accesses its arguments ask for. Neither pointer is const, and it may store to both.
class Probe {
 public:
  enum What { load_char, load_int, load_int4, store_char, store_int, add_to_int, atomic_add_to_int, move_struct };

  // `count` accesses, the first at byte `at`.
  struct Where {
    int at = 0;
    int count = 1;
    int stride = sizeof(int);
  };

  explicit Probe(const Device& cl);

  // Loaded values go to `out`, or else to a buffer of this launch alone. A stored value is 9.
  void launch(What what, Argument data, Where where, const How& how = {}, cl_mem out = nullptr) const;

 private:
  const Device& cl_;
  cl_kernel kernel_;
};
