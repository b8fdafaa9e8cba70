// cl_khr_command_buffer in whichever revision the device has. The headers declare only one, so the types are here.
#pragma once

#include "support/device.h"

class CommandBuffer {
 public:
  CommandBuffer(const Device& cl, cl_command_queue queue);
  CommandBuffer(const CommandBuffer&) = delete;
  ~CommandBuffer();

  void record_fill(cl_mem to, int value) const;
  void record_copy(cl_mem from, cl_mem to, size_t offset = 0, size_t bytes = kBytes) const;
  void record_launch(cl_kernel kernel) const;
  void record_barrier() const;
  void finalize() const;
  void enqueue(cl_event after = nullptr, Event* done = nullptr) const;

 private:
  template <typename... Arguments>
  void record(const char* name, Arguments... arguments) const;
  template <typename Result = cl_int, typename... Arguments>
  Result call(const char* name, Arguments... arguments) const;

  cl_platform_id platform_;
  bool takes_properties_;
  void* handle_;
};
