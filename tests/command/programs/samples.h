// A thin library that makes each OpenCL call, and each load, in one place.
#pragma once

#include "../../../docs/rules/example.h"

class Samples {
 public:
  explicit Samples(const Example& cl) : queue_(cl.queue), buffer_(cl.new_buffer(7)) {}
  Samples(const Samples&) = delete;
  ~Samples() { clFinish(queue_); }

  void download(size_t from = 0) { clEnqueueReadBuffer(queue_, buffer_, CL_FALSE, from, kBytes, host_, NO_EVENTS); }
  int middle() const { return host_[kCount / 2]; }

 private:
  cl_command_queue queue_;
  cl_mem buffer_;
  int* host_ = new_ints(0);
};
