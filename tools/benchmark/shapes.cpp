// Ordinary programs whose shape could send a checker over a cliff. `size` is a percentage of the usual length.
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "bench.h"
#include "patterns.h"

namespace {

double echo_rounds(Bench& bench, size_t bytes, size_t usual_rounds, size_t percent) {
  std::vector<int> sent(bytes / sizeof(int)), received(bytes / sizeof(int));
  cl_mem buffer = bench.new_zeroed_buffer(bytes);
  return time_rounds(usual_rounds, percent, [&](int round) {
    sent.back() = round;
    ok(clEnqueueWriteBuffer(bench.queue, buffer, CL_FALSE, 0, bytes, sent.data(), NO_EVENTS));
    ok(clEnqueueReadBuffer(bench.queue, buffer, CL_FALSE, 0, bytes, received.data(), NO_EVENTS));
    ok(clFinish(bench.queue));
    expect(received.back() == round, "the data comes back");
  });
}

}  // namespace

WORKLOAD(shapes, echo_of_16_kib) { return echo_rounds(bench, 16 * kKibibyte, 10'000, size); }

WORKLOAD(shapes, echo_of_256_kib) { return echo_rounds(bench, 256 * kKibibyte, 5000, size); }

WORKLOAD(shapes, chunked_download) {
  constexpr size_t kChunks = 60;
  constexpr size_t kChunk = 64 * kKibibyte;
  std::vector<int> ints(kChunks * kChunk / sizeof(int));
  cl_mem buffer = bench.new_zeroed_buffer(kChunks * kChunk);
  return time_rounds(600, size, [&](int round) {
    Bench::fill(bench.queue, buffer, round, kChunks * kChunk - sizeof(int));
    for (size_t chunk = 0; chunk < kChunks; ++chunk) {
      int* const into = ints.data() + chunk * kChunk / sizeof(int);
      ok(clEnqueueReadBuffer(bench.queue, buffer, CL_FALSE, chunk * kChunk, kChunk, into, NO_EVENTS));
    }
    ok(clFinish(bench.queue));
    expect(ints.back() == round, "the last chunk arrives");
  });
}

WORKLOAD(shapes, column_download) {
  constexpr size_t kColumns = 480;
  const size_t strip[] = {4 * sizeof(int), 64, 1};
  const size_t pitch = kColumns * strip[0];
  std::vector<int> matrix(strip[1] * pitch / sizeof(int));
  cl_mem buffer = bench.new_zeroed_buffer(strip[1] * pitch);
  return time_rounds(150, size, [&](int round) {
    Bench::fill(bench.queue, buffer, round, strip[1] * pitch - sizeof(int));
    for (size_t left = 0; left < pitch; left += strip[0]) {
      const size_t corner[] = {left, 0, 0};
      ok(clEnqueueReadBufferRect(bench.queue, buffer, CL_FALSE, corner, corner, strip, pitch, 0, pitch, 0,
                                 matrix.data(), NO_EVENTS));
    }
    ok(clFinish(bench.queue));
    expect(matrix.back() == round, "the last column arrives");
  });
}

WORKLOAD(shapes, word_fills) {
  constexpr size_t kWords = 128;
  cl_mem buffer = bench.new_zeroed_buffer(kWords * sizeof(int));
  return time_rounds(1000, size, [&](int round) {
    for (size_t word = 0; word < kWords; ++word) Bench::fill(bench.queue, buffer, round, word * sizeof(int));
    expect(Bench::first_int(bench.queue, buffer) == round, "the fills run");
  });
}

WORKLOAD(shapes, short_lived_buffers) {
  constexpr size_t kBytes = 2 * kMebibyte;
  std::vector<int> source(kBytes / sizeof(int)), copy(kBytes / sizeof(int));
  return time_rounds(1000, size, [&](int round) {
    source.back() = round;
    cl_mem buffer = bench.new_buffer(kBytes, CL_MEM_COPY_HOST_PTR, source.data());
    ok(clEnqueueReadBuffer(bench.queue, buffer, CL_TRUE, 0, kBytes, copy.data(), NO_EVENTS));
    ok(clReleaseMemObject(buffer));
    expect(copy.back() == round, "the buffer holds its source");
  });
}

WORKLOAD(shapes, uneven_maps) {
  constexpr size_t kBlocks = 127;
  cl_mem buffer = bench.new_zeroed_buffer(kBlocks * 4 * kKibibyte);
  int last = 0;
  const double seconds = time_rounds(8000, size, [&](int round) {
    const size_t bytes = (1 + round * 53 % kBlocks) * 4 * kKibibyte;
    int* const ints = Bench::map(bench.queue, buffer, CL_MAP_WRITE, bytes);
    std::fill_n(ints, bytes / sizeof(int), last = round);
    ok(clEnqueueUnmapMemObject(bench.queue, buffer, ints, NO_EVENTS));
  });
  expect(Bench::first_int(bench.queue, buffer) == last, "the stores arrive");
  return seconds;
}

WORKLOAD(shapes, broadcast_upload) {
  constexpr size_t kBytes = 8 * kKibibyte;
  std::vector<int> source(kBytes / sizeof(int));
  const std::vector<cl_mem> targets = bench.new_zeroed_buffers(2048, kBytes);
  cl_command_queue queue = bench.new_out_of_order_queue();
  return time_rounds(40, size, [&](int round) {
    source[0] = round;
    for (cl_mem target : targets)
      ok(clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, kBytes, source.data(), NO_EVENTS));
    ok(clFinish(queue));
    expect(Bench::first_int(queue, targets.back()) == round, "the last upload arrives");
  });
}

WORKLOAD(shapes, many_stacks) {
  cl_mem buffer = bench.new_zeroed_buffer(kTiny);
  return time_rounds(30, size, [&](int round) { fill_from_stacks(bench.queue, buffer, 4096, round); });
}

WORKLOAD(shapes, children_while_mapped) {
  constexpr size_t kBytes = 64 * kMebibyte;
  cl_mem buffer = bench.new_zeroed_buffer(kBytes);
  int* const ints = Bench::map(bench.queue, buffer, CL_MAP_READ | CL_MAP_WRITE, kBytes);
  const double seconds = time_rounds(40, size, [](int) {
    int status = -1;
    if (const pid_t child = fork(); child > 0) {
      waitpid(child, &status, 0);
    } else if (child == 0) {
      execlp("true", "true", nullptr);
      _exit(1);
    }
    expect(status == 0, "the child runs");
  });
  ok(clEnqueueUnmapMemObject(bench.queue, buffer, ints, NO_EVENTS));
  ok(clFinish(bench.queue));
  return seconds;
}

WORKLOAD(shapes, out_of_order_chain) {
  const std::vector queues{bench.new_out_of_order_queue()};
  const std::vector<cl_mem> buffers = bench.new_zeroed_buffers(2048, kTiny);
  return time_rounds(20, size, [&](int round) { chain_fills(queues, buffers, 2 * buffers.size(), round); });
}

WORKLOAD(shapes, chain_over_queues) {
  const std::vector<cl_command_queue> queues = bench.new_queues(1024);
  const std::vector<cl_mem> buffers = bench.new_zeroed_buffers(1, kTiny);
  return time_rounds(30, size, [&](int round) { chain_fills(queues, buffers, 2 * queues.size(), round); });
}

WORKLOAD(shapes, host_pointer_in_pieces) {
  const PiecedBuffer buffer(bench, 256, 8 * kKibibyte);
  return time_rounds(100, size, [&](int round) { buffer.fill_and_fetch(bench.queue, round); });
}
