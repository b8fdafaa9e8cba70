// A pointer is judged by the memory that it came from, however it travels, and however large the kernel is.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

// One step past `low` is the start of `high`, so only the pointer's origin shows the overrun.
// Marks for pointers_stray_into_a_neighbour:
constexpr int kWays = 5;
constexpr Source kTravelling{HERE, R"(
  global int* element(global int* from, int at) { return at < 0 ? 0 : from + at; }
  kernel void run(int which, int at, global int* low, global int* high) {
    if (get_global_id(0) != 0) return;
    global int* returned = element(low, at);
    global int* chosen = which >= 0 ? low : high;
    switch (which) {
      case 0: *element(low, at) = 1; break;  // error: kernel-out-of-bounds, says "argument 2 'low'"
      case 1: *returned += 2; break;  // error: kernel-out-of-bounds, says "argument 2 'low'"
      case 2: chosen[at] += 3; break;  // error: kernel-out-of-bounds, says "argument 2 'low'"
      case 3: (which-- < 0 ? high : low)[at] += 4; break;  // error: kernel-out-of-bounds, says "argument 2 'low'"
      case 4:
        for (global int* each = element(low, at); each <= low + at; ++each)
          *each += 5;  // error: kernel-out-of-bounds, says "argument 2 'low'"
    }
    *element(which < 0 ? low : high, 1) = 6;
  })"};

void travel(const Device& cl, int past) {
  cl_mem parent = cl.buffer(0, 2 * kPage);
  cl_mem low = cl.sub_buffer(parent, 0, kPage);
  cl_mem high = cl.sub_buffer(parent, kPage, kPage);
  cl_kernel kernel = kTravelling.kernel(cl);
  const int at = static_cast<int>(kPage / sizeof(int)) - 1 + past;
  for (int which = 0; which < kWays; ++which) launch_group(cl, with(kernel, {which, at, low, high}));
  CHECK(cl.holds(low, past ? 0 : 15, kPage - 4, 4) && cl.holds(high, 0, 0, 4) && cl.holds(high, 6, 4, 4));
}

// The macros stand for 30 arguments.
constexpr Source kManyArguments{HERE, R"(
  #define FIVE(x) global int* x##0, global int* x##1, global int* x##2, global int* x##3, global int* x##4
  kernel void run(FIVE(a), FIVE(b), FIVE(c), FIVE(d), FIVE(e), FIVE(f)) {
    global int* both[] = {a0, f4};
    const int value = both[get_local_id(0) & 1][get_local_id(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    both[get_local_id(0) & 1][get_local_id(0)] = value + 1;
  })"};

// Marks for large_kernel_overruns:
constexpr Source kManyAccesses{HERE, R"(
  #define FOUR(x) x x x x
  kernel void run(int past, global int* out) {
    local int tile[16];
    const int i = get_local_id(0);
    tile[i] = 1;
    FOUR(FOUR(FOUR(out[i] += tile[i];)))
    out[i + past] += 0;  // error: kernel-out-of-bounds, says "argument 1 'out'"
    tile[i + past] = 0;  // error: kernel-out-of-bounds, says "local variable 'tile'"
  })"};

void run_many_accesses(const Device& cl, int past) {
  cl_mem out = cl.buffer(0, kGroupBytes);
  launch_group(cl, with(kManyAccesses.kernel(cl), {past, out}));
  CHECK(past || cl.holds(out, 64, 0, kGroupBytes));
}

constexpr Source kCastsConstAway{HERE, R"(
  kernel void run(global const int* out) { ((global int*)out)[get_global_id(0)] = 8; })"};

void write_through_const(const Device& cl) {
  cl_mem out = cl.blank_buffer(kGroupBytes);
  const int first = 0;
  cl.write(out, &first, {.bytes = sizeof first});
  const Gate gate(cl);
  launch_group(cl, with(kCastsConstAway.kernel(cl), {out}), {.after = gate});
  gate.open();
  CHECK(cl.holds(out, 8, 4, kGroupBytes - 4));
}

}  // namespace

SCENARIO(pointers_are_chosen_and_returned, kernels) { travel(cl, 0); }
SCENARIO(pointers_stray_into_a_neighbour, kernels) { travel(cl, 1); }

SCENARIO(largest_group_looks_up_among_many_arguments, kernels) {
  cl_kernel kernel = kManyArguments.kernel(cl);
  size_t items = 0;
  CHECK_CL(clGetKernelWorkGroupInfo(kernel, cl.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, nullptr));
  cl_mem buffer = cl.buffer(1, items * sizeof(int));
  for (cl_uint index = 0; index < 30; ++index) CHECK_CL(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer));
  CHECK_CL(clEnqueueNDRangeKernel(cl.queue, kernel, 1, nullptr, &items, &items, NO_EVENTS));
  CHECK(cl.holds(buffer, 2, 0, items * sizeof(int)));
}

SCENARIO(large_kernel_stays_inside, kernels) { run_many_accesses(cl, 0); }
SCENARIO(large_kernel_overruns, kernels) { run_many_accesses(cl, 1); }

SCENARIO(guessed_kernel_casts_const_away) { write_through_const(cl); }
SCENARIO(gated_kernel_casts_const_away, kernels) { write_through_const(cl); }

SCENARIO(huge_kernel_is_launched, driven) {
  constexpr Source kHuge{HERE, R"(
    #define EIGHT(x) x x x x x x x x
    kernel void run(global int* out) { EIGHT(EIGHT(EIGHT(EIGHT(out[get_global_id(0)] += 1;)))) })"};
  cl_mem out = cl.buffer(0, kGroupBytes);
  launch_group(cl, with(kHuge.kernel(cl), {out}));
  CHECK(cl.holds(out, 4096, 0, kGroupBytes));
}
