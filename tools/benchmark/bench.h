// What the workloads share: a device, one kernel, a clock and their registry.
#pragma once

#include <CL/cl.h>

#include <cstddef>

#define NO_EVENTS 0, nullptr, nullptr

// Ends the program unless the condition holds. A fast wrong answer is no measurement.
void expect(bool condition, const char* what);
inline void ok(cl_int status) { expect(status == CL_SUCCESS, "an OpenCL call succeeds"); }

double now();

class Bench {
 public:
  Bench();

  const char* device_name() const { return name_; }
  cl_command_queue new_queue() const;
  cl_mem new_buffer(size_t bytes, cl_mem_flags flags = 0, void* host = nullptr) const;
  cl_mem new_zeroed_buffer(size_t bytes, cl_mem_flags flags = 0) const;

  // A kernel that adds one to each int of the buffer. The driver has compiled it when this returns.
  cl_kernel new_incrementer(cl_mem buffer);
  static void launch(cl_command_queue on, cl_kernel kernel, size_t bytes, cl_event after = nullptr,
                     cl_event* done = nullptr);

  static int* map(cl_command_queue on, cl_mem buffer, cl_map_flags flags, size_t bytes);
  static int first_int(cl_command_queue on, cl_mem buffer);
  static void wait_and_release(cl_event event);

  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  cl_device_id device_ = nullptr;
  cl_program program_ = nullptr;
  char name_[256] = {};
};

// A workload returns the seconds that its measured part took. What `size` means is up to it.
struct Workload {
  const char* group;
  const char* name;
  double (*run)(Bench& bench, size_t size);
  const Workload* next;

  Workload(const char* group, const char* name, double (*run)(Bench&, size_t));
  static const Workload* first();
};

#define WORKLOAD(group, name)                                \
  static double name(Bench& bench, size_t size);             \
  static const Workload name##_entry(#group, #name, (name)); \
  static double name([[maybe_unused]] Bench& bench, [[maybe_unused]] size_t size)
