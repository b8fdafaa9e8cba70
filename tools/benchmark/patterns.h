// Work that is measured both at one size, as a shape, and at two, for its growth. Each checks its result.
#pragma once

#include <vector>

#include "bench.h"

// One fill from each of `count` distinct call stacks, at most 16,384.
void fill_from_stacks(cl_command_queue queue, cl_mem buffer, size_t count, int value);

// Each fill waits for the event of the one before, and takes the next queue and the next buffer.
void chain_fills(const std::vector<cl_command_queue>& queues, const std::vector<cl_mem>& buffers, size_t count,
                 int value);

// A buffer over the program's memory, of which commands write the first half of each piece.
class PiecedBuffer {
 public:
  PiecedBuffer(const Bench& bench, size_t pieces, size_t pitch);
  PiecedBuffer(const PiecedBuffer&) = delete;
  PiecedBuffer& operator=(const PiecedBuffer&) = delete;
  ~PiecedBuffer();

  void fill_and_fetch(cl_command_queue queue, int value) const;

 private:
  size_t bytes_;
  size_t pitch_;
  void* memory_;
  cl_mem buffer_;
};
