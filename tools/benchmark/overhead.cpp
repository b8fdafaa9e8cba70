// Correct programs that spend nearly all their time where clsan works. `size` is a percentage of the usual length.
#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "bench.h"

namespace {

double transfer_rounds(Bench& bench, size_t bytes, size_t usual_rounds, size_t percent) {
  std::vector<int> source(bytes / sizeof(int)), results(bytes / sizeof(int));
  cl_mem buffer = bench.new_zeroed_buffer(bytes);
  cl_kernel increment = bench.new_incrementer(buffer);
  return time_rounds(usual_rounds, percent, [&](int round) {
    std::fill(source.begin(), source.end(), round);
    ok(clEnqueueWriteBuffer(bench.queue, buffer, CL_FALSE, 0, bytes, source.data(), NO_EVENTS));
    Bench::launch(bench.queue, increment, bytes);
    ok(clEnqueueReadBuffer(bench.queue, buffer, CL_FALSE, 0, bytes, results.data(), NO_EVENTS));
    ok(clFinish(bench.queue));
    expect(std::count(results.begin(), results.end(), round + 1) == std::ssize(results), "the results arrive");
  });
}

double map_rounds(Bench& bench, cl_mem buffer, size_t bytes, size_t usual_rounds, size_t percent) {
  const auto count = static_cast<std::ptrdiff_t>(bytes / sizeof(int));
  cl_kernel increment = bench.new_incrementer(buffer);
  return time_rounds(usual_rounds, percent, [&](int round) {
    int* in = Bench::map(bench.queue, buffer, CL_MAP_WRITE_INVALIDATE_REGION, bytes);
    std::fill_n(in, count, round);
    ok(clEnqueueUnmapMemObject(bench.queue, buffer, in, NO_EVENTS));
    Bench::launch(bench.queue, increment, bytes);
    int* out = Bench::map(bench.queue, buffer, CL_MAP_READ, bytes);
    expect(std::count(out, out + count, round + 1) == count, "the map holds the results");
    ok(clEnqueueUnmapMemObject(bench.queue, buffer, out, NO_EVENTS));
    ok(clFinish(bench.queue));
  });
}

}  // namespace

WORKLOAD(overhead, tiny_launches) {
  cl_mem buffer = bench.new_zeroed_buffer(kTiny);
  cl_kernel increment = bench.new_incrementer(buffer);
  return time_rounds(400, size, [&](int round) {
    for (int i = 0; i < 50; ++i) {
      ok(clSetKernelArg(increment, 0, sizeof buffer, &buffer));
      Bench::launch(bench.queue, increment, kTiny);
    }
    expect(Bench::first_int(bench.queue, buffer) == 50 * (round + 1), "every launch runs");
  });
}

WORKLOAD(overhead, tiny_transfers) { return transfer_rounds(bench, kTiny, 5000, size); }

WORKLOAD(overhead, large_transfers) { return transfer_rounds(bench, 32 * kMebibyte, 10, size); }

WORKLOAD(overhead, small_maps) { return map_rounds(bench, bench.new_zeroed_buffer(4096), 4096, 3000, size); }

WORKLOAD(overhead, large_maps) {
  const size_t bytes = 32 * kMebibyte;
  return map_rounds(bench, bench.new_zeroed_buffer(bytes, CL_MEM_ALLOC_HOST_PTR), bytes, 15, size);
}

WORKLOAD(overhead, large_host_pointer) {
  const size_t bytes = 32 * kMebibyte;
  std::vector<int> storage(bytes / sizeof(int));
  cl_mem buffer = bench.new_buffer(bytes, CL_MEM_USE_HOST_PTR, storage.data());
  const double seconds = map_rounds(bench, buffer, bytes, 15, size);
  ok(clReleaseMemObject(buffer));
  return seconds;
}

// Three frames in flight, in one staging buffer that stays mapped: the host prepares one while the device works on the
// others.
WORKLOAD(overhead, pipeline) {
  constexpr size_t kBytes = 4 * kMebibyte;
  struct Frame {
    cl_command_queue queue;
    cl_mem buffer;
    cl_kernel increment;
    std::span<int> ints;
    cl_event fetched = nullptr;
  };
  std::vector<Frame> frames;
  cl_mem staging = bench.new_zeroed_buffer(3 * kBytes, CL_MEM_ALLOC_HOST_PTR);
  int* const staged = Bench::map(bench.queue, staging, CL_MAP_READ | CL_MAP_WRITE, 3 * kBytes);
  for (size_t i = 0; i < 3; ++i) {
    cl_mem buffer = bench.new_zeroed_buffer(kBytes);
    const std::span ints(staged + i * kBytes / sizeof(int), kBytes / sizeof(int));
    frames.push_back({bench.new_queue(), buffer, bench.new_incrementer(buffer), ints});
  }
  const double seconds = time_rounds(150, size, [&](int round) {
    Frame& frame = frames[round % 3];
    if (frame.fetched) {
      Bench::wait_and_release(frame.fetched);
      expect(frame.ints.back() == round - 2, "the frame comes back");
    }
    std::fill(frame.ints.begin(), frame.ints.end(), round);
    ok(clEnqueueWriteBuffer(frame.queue, frame.buffer, CL_FALSE, 0, kBytes, frame.ints.data(), NO_EVENTS));
    Bench::launch(frame.queue, frame.increment, kBytes);
    ok(clEnqueueReadBuffer(frame.queue, frame.buffer, CL_FALSE, 0, kBytes, frame.ints.data(), 0, nullptr,
                           &frame.fetched));
    ok(clFlush(frame.queue));
  });
  for (const Frame& frame : frames) {
    if (frame.fetched) Bench::wait_and_release(frame.fetched);
  }
  ok(clEnqueueUnmapMemObject(bench.queue, staging, staged, NO_EVENTS));
  ok(clFinish(bench.queue));
  return seconds;
}

// Mostly small blocks, as programs have them, with one in 64 large enough for clsan to track.
WORKLOAD(overhead, heap_churn) {
  std::vector<void*> blocks(4096);
  unsigned state = 1;
  const double seconds = time_rounds(100, size, [&](int) {
    for (int i = 0; i < 100'000; ++i) {
      state = state * 1664525 + 1013904223;
      void*& block = blocks[state >> 20];
      std::free(block);
      block = std::malloc(1 + (state >> 6) % (i % 64 == 0 ? 16384 : 256));
      *static_cast<volatile char*>(block) = 0;
    }
  });
  for (void* block : blocks) std::free(block);
  return seconds;
}

// A temporary of `size` bytes that OpenCL never sees, with every page used. Returns the seconds for one.
WORKLOAD(allocations, temporary) {
  return time_one([&](size_t count) {
    while (count-- > 0) {
      void* const block = std::malloc(size);
      expect(block != nullptr, "there is memory");
      for (size_t page = 0; page * 4096 < size; ++page) static_cast<volatile char*>(block)[page * 4096] = 0;
      std::free(block);
    }
  });
}
