// Workloads that show whether time or memory grows with the length of a run, its live objects or its threads.
#include <thread>
#include <vector>

#include "bench.h"

namespace {

constexpr size_t kTiny = 256;
constexpr size_t kCalls = 100'000;

volatile int last_loaded;

// `size` iterations, each with a new buffer, an event, transfers and a map.
double iterate(Bench& bench, size_t size, bool loads_after_unmap) {
  int ints[kTiny / sizeof(int)] = {};
  const double start = now();
  for (size_t iteration = 0; iteration < size; ++iteration) {
    ints[0] = static_cast<int>(iteration);
    cl_mem buffer = bench.new_buffer(kTiny);
    cl_event uploaded = nullptr;
    ok(clEnqueueWriteBuffer(bench.queue, buffer, CL_FALSE, 0, kTiny, ints, 0, nullptr, &uploaded));
    int* mapped = Bench::map(bench.queue, buffer, CL_MAP_READ, kTiny);
    expect(mapped[0] == ints[0], "the map holds the upload");
    ok(clEnqueueUnmapMemObject(bench.queue, buffer, mapped, NO_EVENTS));
    if (loads_after_unmap) last_loaded = mapped[0];
    ok(clReleaseEvent(uploaded));
    ok(clReleaseMemObject(buffer));
  }
  ok(clFinish(bench.queue));
  return now() - start;
}

void fill(cl_command_queue on, cl_mem buffer, int value, size_t offset = 0) {
  ok(clEnqueueFillBuffer(on, buffer, &value, sizeof value, offset, sizeof value, NO_EVENTS));
}

void fill_in_batches(cl_command_queue on, const std::vector<cl_mem>& buffers, size_t calls) {
  for (size_t call = 1; call <= calls; ++call) {
    cl_mem buffer = buffers[call * 7919 % buffers.size()];
    fill(on, buffer, static_cast<int>(call));
    if (call % 100 == 0) expect(Bench::first_int(on, buffer) == static_cast<int>(call), "the fill runs");
  }
  ok(clFinish(on));
}

}  // namespace

WORKLOAD(start_up, first_call) {
  const double start = now();
  expect(Bench::first_int(bench.queue, bench.new_zeroed_buffer(kTiny)) == 0, "the fill runs");
  return now() - start;
}

WORKLOAD(memory, correct_iterations) { return iterate(bench, size, false); }

WORKLOAD(memory, wrong_iterations) { return iterate(bench, size, true); }

// These return the seconds for one call.

WORKLOAD(growth, live_objects) {
  std::vector<cl_mem> buffers(size);
  for (cl_mem& buffer : buffers) {
    buffer = bench.new_buffer(kTiny);
    fill(bench.queue, buffer, 0);
    ok(clFinish(bench.queue));
  }
  const double start = now();
  fill_in_batches(bench.queue, buffers, kCalls);
  const double seconds = now() - start;
  for (cl_mem buffer : buffers) ok(clReleaseMemObject(buffer));
  return seconds / kCalls;
}

// Pending means not yet awaited, so the driver may work the commands off meanwhile.
WORKLOAD(growth, pending_commands) {
  cl_mem buffer = bench.new_zeroed_buffer(size * sizeof(int));
  const size_t batches = 1 + kCalls / size;
  const double start = now();
  for (size_t batch = 1; batch <= batches; ++batch) {
    for (size_t command = 0; command < size; ++command) {
      fill(bench.queue, buffer, static_cast<int>(batch), command * sizeof(int));
      if (command % 100 == 0) ok(clFlush(bench.queue));
    }
    expect(Bench::first_int(bench.queue, buffer) == static_cast<int>(batch), "the fills run");
  }
  return (now() - start) / static_cast<double>(batches * size);
}

// Small writes and reads in turn, all held back by a user event.
WORKLOAD(growth, pending_transfers) {
  cl_mem buffer = bench.new_zeroed_buffer(size * sizeof(int));
  std::vector<int> ints(size);
  const size_t batches = 1 + kCalls / size;
  const double start = now();
  for (size_t batch = 1; batch <= batches; ++batch) {
    cl_event gate = clCreateUserEvent(bench.context, nullptr);
    ok(clEnqueueMarkerWithWaitList(bench.queue, 1, &gate, nullptr));
    for (size_t at = 0; at + 1 < size; at += 2) {
      ints[at] = static_cast<int>(batch);
      ok(clEnqueueWriteBuffer(bench.queue, buffer, CL_FALSE, at * sizeof(int), sizeof(int), &ints[at], NO_EVENTS));
      ok(clEnqueueReadBuffer(bench.queue, buffer, CL_FALSE, at * sizeof(int), sizeof(int), &ints[at + 1], NO_EVENTS));
    }
    ok(clSetUserEventStatus(gate, CL_COMPLETE));
    ok(clFinish(bench.queue));
    ok(clReleaseEvent(gate));
    expect(ints[1] == static_cast<int>(batch), "the transfers run");
  }
  return (now() - start) / static_cast<double>(batches * size);
}

WORKLOAD(growth, threads) {
  std::vector<cl_command_queue> queues;
  std::vector<cl_mem> buffers;
  for (size_t i = 0; i < size; ++i) {
    queues.push_back(bench.new_queue());
    buffers.push_back(bench.new_zeroed_buffer(kTiny));
  }
  const size_t calls_each = 2 * kCalls / size;
  const double start = now();
  std::vector<std::thread> workers;
  workers.reserve(size);
  for (size_t i = 0; i < size; ++i)
    workers.emplace_back([&, i] { fill_in_batches(queues[i], {buffers[i]}, calls_each); });
  for (std::thread& worker : workers) worker.join();
  return (now() - start) / static_cast<double>(calls_each * size);
}
