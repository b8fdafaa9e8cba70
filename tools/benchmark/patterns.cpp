#include "patterns.h"

#include <sys/mman.h>

namespace {

volatile int last_turn;

// Each base-4 digit of `path` chooses a call site. The stores keep the calls apart.
[[gnu::noinline]] void fill_along(size_t path, int depth, cl_command_queue queue, cl_mem buffer, int value) {
  if (depth == 0) return Bench::fill(queue, buffer, value);
  switch (path % 4) {
    case 0:
      fill_along(path / 4, depth - 1, queue, buffer, value);
      last_turn = 0;
      break;
    case 1:
      fill_along(path / 4, depth - 1, queue, buffer, value);
      last_turn = 1;
      break;
    case 2:
      fill_along(path / 4, depth - 1, queue, buffer, value);
      last_turn = 2;
      break;
    default: fill_along(path / 4, depth - 1, queue, buffer, value); last_turn = 3;
  }
}

}  // namespace

void fill_from_stacks(cl_command_queue queue, cl_mem buffer, size_t count, int value) {
  for (size_t path = 0; path < count; ++path) {
    fill_along(path, 7, queue, buffer, value);
    if (path % 100 == 99) ok(clFinish(queue));
  }
  expect(Bench::first_int(queue, buffer) == value, "the fills run");
}

void chain_fills(const std::vector<cl_command_queue>& queues, const std::vector<cl_mem>& buffers, size_t count,
                 int value) {
  cl_event link = nullptr;
  for (size_t index = 0; index < count; ++index) {
    cl_command_queue queue = queues[index % queues.size()];
    cl_event before = link;
    ok(clEnqueueFillBuffer(queue, buffers[index % buffers.size()], &value, sizeof value, 0, sizeof value,
                           before ? 1 : 0, before ? &before : nullptr, &link));
    if (queues.size() > 1) ok(clFlush(queue));
    if (before) ok(clReleaseEvent(before));
  }
  Bench::wait_and_release(link);
  expect(Bench::first_int(queues[0], buffers[0]) == value, "the chain runs");
}

PiecedBuffer::PiecedBuffer(const Bench& bench, size_t pieces, size_t pitch)
    : bytes_(pieces * pitch),
      pitch_(pitch),
      memory_(new_pages(bytes_)),
      buffer_(bench.new_buffer(bytes_, CL_MEM_USE_HOST_PTR, memory_)) {}

PiecedBuffer::~PiecedBuffer() {
  ok(clReleaseMemObject(buffer_));
  munmap(memory_, bytes_);
}

void PiecedBuffer::fill_and_fetch(cl_command_queue queue, int value) const {
  for (size_t offset = 0; offset < bytes_; offset += pitch_) Bench::fill(queue, buffer_, value, offset, pitch_ / 2);
  int* const ints = Bench::map(queue, buffer_, CL_MAP_READ, bytes_);
  expect(ints[(bytes_ - pitch_) / sizeof(int)] == value, "the last piece arrives");
  ok(clEnqueueUnmapMemObject(queue, buffer_, ints, NO_EVENTS));
  ok(clFinish(queue));
}
