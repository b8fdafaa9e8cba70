// Kernels of the usual shapes over a square of `size` by `size` ints. Each returns the seconds for one launch.
#include <array>
#include <numeric>
#include <vector>

#include "bench.h"

namespace {

constexpr size_t kTile = 16;

struct Launch {
  cl_uint dimensions;
  std::array<size_t, 2> items;
  std::array<size_t, 2> group;
};

// The kernel's parameters are an input that counts up from zero, an output, and the side. `expected` gives the first
// int of the output after a number of launches.
template <typename Expected>
double time_kernel(Bench& bench, const char* source, size_t side, bool output_is_filled, Launch launch,
                   Expected expected) {
  std::vector<int> counting(side * side);
  std::iota(counting.begin(), counting.end(), 0);
  const size_t bytes = counting.size() * sizeof(int);
  cl_mem input = bench.new_buffer(bytes, CL_MEM_COPY_HOST_PTR, counting.data());
  std::vector<int> zeros(counting.size());
  cl_mem output =
      output_is_filled ? bench.new_buffer(bytes, CL_MEM_COPY_HOST_PTR, zeros.data()) : bench.new_buffer(bytes);
  cl_kernel kernel = clCreateKernel(bench.new_program(source), "measured", nullptr);
  const auto side_argument = static_cast<cl_uint>(side);
  ok(clSetKernelArg(kernel, 0, sizeof input, &input));
  ok(clSetKernelArg(kernel, 1, sizeof output, &output));
  ok(clSetKernelArg(kernel, 2, sizeof side_argument, &side_argument));

  unsigned launches = 0;
  const double seconds = time_one([&](size_t count) {
    for (size_t done = 0; done < count; ++done, ++launches) {
      ok(clEnqueueNDRangeKernel(bench.queue, kernel, launch.dimensions, nullptr, launch.items.data(),
                                launch.group.data(), NO_EVENTS));
    }
    ok(clFinish(bench.queue));
  });
  expect(static_cast<unsigned>(Bench::first_int(bench.queue, output)) == expected(launches), "the result is right");
  return seconds;
}

}  // namespace

WORKLOAD(kernels, scaled_sum) {
  const char* source = R"(
    kernel void measured(global const uint* in, global uint* out, uint side) {
      out[get_global_id(0)] += 5 * in[get_global_id(0)] + side;
    })";
  return time_kernel(bench, source, size, true, {1, {size * size}, {256}},
                     [&](unsigned launches) { return launches * static_cast<unsigned>(size); });
}

WORKLOAD(kernels, box_filter) {
  const char* source = R"(
    kernel void measured(global const uint* in, global uint* out, uint side) {
      const int2 here = (int2)(get_global_id(0), get_global_id(1));
      uint total = 0;
      for (int down = -1; down <= 1; ++down) {
        const int row = clamp(here.y + down, 0, (int)side - 1);
        for (int right = -1; right <= 1; ++right) total += in[row * side + clamp(here.x + right, 0, (int)side - 1)];
      }
      out[here.y * side + here.x] = total;
    })";
  return time_kernel(bench, source, size, false, {2, {size, size}, {kTile, kTile}},
                     [&](unsigned) { return 3 * size + 3; });
}

WORKLOAD(kernels, matrix_square) {
  const char* source = R"(
    kernel void measured(global const uint* in, global uint* out, uint side) {
      local uint rows[256], columns[256];
      const uint across = get_local_id(0), down = get_local_id(1);
      uint product = 0;
      for (uint tile = 0; tile < side / 16; ++tile) {
        barrier(CLK_LOCAL_MEM_FENCE);
        rows[16 * down + across] = in[get_global_id(1) * side + 16 * tile + across];
        columns[16 * down + across] = in[(16 * tile + down) * side + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint step = 0; step < 16; ++step) product += rows[16 * down + step] * columns[16 * step + across];
      }
      out[get_global_id(1) * side + get_global_id(0)] = product;
    })";
  const size_t side = size / 2;
  return time_kernel(bench, source, side, true, {2, {side, side}, {kTile, kTile}},
                     [&](unsigned) { return static_cast<unsigned>(side * (side - 1) * side * (2 * side - 1) / 6); });
}

// An odd factor spreads the counting input evenly over the bins.
WORKLOAD(kernels, atomic_bins) {
  const char* source = R"(
    kernel void measured(global const uint* in, global uint* out, uint side) {
      atomic_add(out + (in[get_global_id(0)] * 40503 & (16 * side - 1)), 1);
    })";
  return time_kernel(bench, source, size, true, {1, {size * size}, {256}},
                     [&](unsigned launches) { return launches * size / 16; });
}

// Mostly arithmetic. Each work-item loads every point, and the first has the nearest one at distance zero.
WORKLOAD(kernels, pair_potentials) {
  const char* source = R"(
    kernel void measured(global const int4* points, global int2* out, uint side) {
      const float4 mine = convert_float4(points[get_global_id(0)]);
      float potential = 0, strongest = 0;
      for (uint other = 0; other < get_global_size(0); ++other) {
        const float4 apart = convert_float4(points[other]) - mine;
        const float pull = rsqrt(0.25f + dot(apart, apart));
        potential += pull;
        strongest = fmax(strongest, pull);
      }
      out[get_global_id(0)] = convert_int2_rte((float2)(strongest, potential));
    })";
  return time_kernel(bench, source, size, true, {1, {4 * size}, {64}}, [](unsigned) { return 2U; });
}
