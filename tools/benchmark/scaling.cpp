// Workloads that show whether time or memory grows with the length of a run, its live objects or its threads.
#include <thread>
#include <vector>

#include "bench.h"
#include "patterns.h"

namespace {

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

// For rounds of `calls` calls each: the seconds for one call.
template <typename Body>
double time_calls(size_t calls, Body body) {
  const size_t rounds = std::max<size_t>(1, kCalls / 2 / calls);
  return time_rounds(rounds, 100, body) / static_cast<double>(rounds * calls);
}

void fill_in_batches(cl_command_queue on, const std::vector<cl_mem>& buffers, size_t calls) {
  for (size_t call = 1; call <= calls; ++call) {
    cl_mem buffer = buffers[call * 7919 % buffers.size()];
    Bench::fill(on, buffer, static_cast<int>(call));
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

WORKLOAD(start_up, first_launch) {
  const double start = now();
  cl_mem buffer = bench.new_zeroed_buffer(kTiny);
  Bench::launch(bench.queue, bench.new_incrementer(buffer), kTiny);
  expect(Bench::first_int(bench.queue, buffer) == 1, "the kernel runs");
  return now() - start;
}

WORKLOAD(loops, correct_iterations) { return iterate(bench, size, false); }

WORKLOAD(loops, wrong_iterations) { return iterate(bench, size, true); }

// Wraps `size` MiB that the program never touches, and uses one word of them.
WORKLOAD(memory, untouched_host_pointer) {
  const double start = now();
  cl_mem buffer = bench.new_buffer(size * kMebibyte, CL_MEM_USE_HOST_PTR, new_pages(size * kMebibyte));
  Bench::fill(bench.queue, buffer, 7);
  expect(Bench::first_int(bench.queue, buffer) == 7, "the fill runs");
  ok(clReleaseMemObject(buffer));
  return now() - start;
}

// These return the seconds for one call.

WORKLOAD(growth, queues) {
  const std::vector<cl_command_queue> queues = bench.new_queues(size);
  const std::vector<cl_mem> buffers = bench.new_zeroed_buffers(1, kTiny);
  return time_calls(2 * size, [&](int round) { chain_fills(queues, buffers, 2 * size, round); });
}

WORKLOAD(growth, chained_events) {
  const std::vector queues{bench.new_out_of_order_queue()};
  const std::vector<cl_mem> buffers = bench.new_zeroed_buffers(size / 2, kTiny);
  return time_calls(size, [&](int round) { chain_fills(queues, buffers, size, round); });
}

WORKLOAD(growth, pieces) {
  const PiecedBuffer buffer(bench, size, kKibibyte);
  return time_calls(size, [&](int round) { buffer.fill_and_fetch(bench.queue, round); });
}

WORKLOAD(growth, stacks) {
  cl_mem buffer = bench.new_zeroed_buffer(kTiny);
  return time_calls(size, [&](int round) { fill_from_stacks(bench.queue, buffer, size, round); });
}

WORKLOAD(bulk, live_objects) {
  std::vector<cl_mem> buffers(size);
  for (cl_mem& buffer : buffers) {
    buffer = bench.new_buffer(kTiny);
    Bench::fill(bench.queue, buffer, 0);
    ok(clFinish(bench.queue));
  }
  const double start = now();
  fill_in_batches(bench.queue, buffers, kCalls);
  const double seconds = now() - start;
  for (cl_mem buffer : buffers) ok(clReleaseMemObject(buffer));
  return seconds / kCalls;
}

// Pending means not yet awaited, so the driver may work the commands off meanwhile.
WORKLOAD(bulk, pending_commands) {
  cl_mem buffer = bench.new_zeroed_buffer(size * sizeof(int));
  const size_t batches = std::max<size_t>(1, kCalls / size);
  const double start = now();
  for (size_t batch = 1; batch <= batches; ++batch) {
    for (size_t command = 0; command < size; ++command) {
      Bench::fill(bench.queue, buffer, static_cast<int>(batch), command * sizeof(int));
      if (command % 100 == 0) ok(clFlush(bench.queue));
    }
    expect(Bench::first_int(bench.queue, buffer) == static_cast<int>(batch), "the fills run");
  }
  return (now() - start) / static_cast<double>(batches * size);
}

// Small writes and reads in turn, all held back by a user event.
WORKLOAD(bulk, pending_transfers) {
  cl_mem buffer = bench.new_zeroed_buffer(size * sizeof(int));
  std::vector<int> ints(size);
  const size_t batches = std::max<size_t>(1, kCalls / size);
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

WORKLOAD(threads, threads) {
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
