// What the workloads share: a device, one kernel, a clock and their registry.
#pragma once

#include <CL/cl.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#define NO_EVENTS 0, nullptr, nullptr

// Ends the program unless the condition holds. A fast wrong answer is no measurement.
void expect(bool condition, const char* what);
inline void ok(cl_int status) { expect(status == CL_SUCCESS, "an OpenCL call succeeds"); }

constexpr size_t kTiny = 256;
constexpr size_t kKibibyte = 1024;
constexpr size_t kMebibyte = 1024 * kKibibyte;

// Untouched, and aligned to a page.
void* new_pages(size_t bytes);

double now();

// Runs `body(round)` once to warm up and then a percentage of `usual_rounds` times on the clock.
template <typename Body>
double time_rounds(size_t usual_rounds, size_t percent, Body body) {
  const int rounds = static_cast<int>(std::max<size_t>(1, usual_rounds * percent / 100));
  double start = 0;
  // From one call site, or the warm-up would not have the same stacks.
  for (int round = 0; round <= rounds; ++round) {
    body(round);
    if (round == 0) start = now();
  }
  return now() - start;
}

// The seconds for one step, for work whose speed differs a thousandfold between tools. `run(count)` takes that many.
template <typename Run>
double time_one(Run run) {
  run(1);
  size_t steps = 0;
  const double start = now();
  for (size_t count = 1; now() < start + 0.1; count *= 2) {
    run(count);
    steps += count;
  }
  return (now() - start) / static_cast<double>(steps);
}

class Bench {
 public:
  Bench();
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench();

  const char* device_name() const { return name_; }
  cl_command_queue new_queue(cl_command_queue_properties properties = 0) const;
  std::vector<cl_command_queue> new_queues(size_t count);
  // In order, on a device that has no other kind.
  cl_command_queue new_out_of_order_queue() const;
  cl_program new_program(const char* source) const;
  cl_mem new_buffer(size_t bytes, cl_mem_flags flags = 0, void* host = nullptr) const;
  cl_mem new_zeroed_buffer(size_t bytes, cl_mem_flags flags = 0) const;
  std::vector<cl_mem> new_zeroed_buffers(size_t count, size_t bytes);

  // A kernel that adds one to each int of the buffer. The driver has compiled it when this returns.
  cl_kernel new_incrementer(cl_mem buffer);
  static void launch(cl_command_queue on, cl_kernel kernel, size_t bytes, cl_event after = nullptr,
                     cl_event* done = nullptr);

  static void fill(cl_command_queue on, cl_mem buffer, int value, size_t offset = 0, size_t bytes = sizeof(int));
  static int* map(cl_command_queue on, cl_mem buffer, cl_map_flags flags, size_t bytes);
  static int first_int(cl_command_queue on, cl_mem buffer);
  static void wait_and_release(cl_event event);

  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  cl_device_id device_ = nullptr;
  cl_program program_ = nullptr;
  char name_[256] = {};
  // Those made in bulk, which would count as a leak.
  std::vector<cl_command_queue> queues_;
  std::vector<cl_mem> buffers_;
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
