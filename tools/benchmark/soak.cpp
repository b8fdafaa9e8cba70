// Eight threads use every kind of watched memory, correctly and at random sizes, for `size` seconds.
#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include "bench.h"

namespace {

constexpr unsigned kThreads = 8;

void round_trip(const Bench& bench, cl_command_queue queue, cl_kernel increment, std::minstd_rand& random) {
  const size_t count = 64 * (1 + random() % (random() % 4 == 0 ? 8192 : 64));
  const size_t bytes = count * sizeof(int);
  const int value = static_cast<int>(random() % 1000);
  const auto all_are = [&](const int* ints, int wanted) {
    return std::all_of(ints, ints + count, [&](int each) { return each == wanted; });
  };
  std::vector<int> source(count, value), results(count), storage(count);
  cl_mem buffer = random() % 3 == 0 ? bench.new_buffer(bytes, CL_MEM_USE_HOST_PTR, storage.data())
                                    : bench.new_buffer(bytes, random() % 2 == 0 ? CL_MEM_ALLOC_HOST_PTR : 0);
  ok(clSetKernelArg(increment, 0, sizeof buffer, &buffer));

  cl_event fetched = nullptr;
  ok(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, source.data(), NO_EVENTS));
  Bench::launch(queue, increment, bytes);
  ok(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, bytes, results.data(), 0, nullptr, &fetched));
  Bench::wait_and_release(fetched);
  expect(all_are(results.data(), value + 1), "the read has the results");

  int* mapped = Bench::map(queue, buffer, CL_MAP_READ | CL_MAP_WRITE, bytes);
  expect(all_are(mapped, value + 1), "the map has the results");
  std::fill_n(mapped, count, -value);
  ok(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));

  int last = 0;
  ok(clEnqueueReadBuffer(queue, buffer, CL_FALSE, bytes - sizeof last, sizeof last, &last, NO_EVENTS));
  ok(clFinish(queue));
  expect(last == -value, "the map's stores arrive");
  ok(clReleaseMemObject(buffer));
}

}  // namespace

WORKLOAD(soak, mixed_threads) {
  std::vector<cl_kernel> kernels(kThreads);
  for (cl_kernel& kernel : kernels) kernel = bench.new_incrementer(nullptr);
  const double start = now();
  std::vector<std::thread> workers;
  workers.reserve(kThreads);
  for (unsigned index = 0; index < kThreads; ++index) {
    workers.emplace_back([&, index] {
      std::minstd_rand random(index + 1);
      cl_command_queue queue = bench.new_queue();
      while (now() < start + static_cast<double>(size)) round_trip(bench, queue, kernels[index], random);
    });
  }
  for (std::thread& worker : workers) worker.join();
  return now() - start;
}
