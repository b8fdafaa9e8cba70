// What the handles point to.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/fake_driver/fake_driver.h"
#include "tests/fake_driver/grid.h"

namespace fake {

// The loader expects the table at the start of every object, so none has virtual functions.
struct Object {
  const cl_icd_dispatch* table = &dispatch();
  std::atomic<cl_uint> references = 1;
};

template <class T, cl_int invalid = CL_INVALID_VALUE>
cl_int retain(T* object) {
  if (!object) return invalid;
  ++object->references;
  return CL_SUCCESS;
}

template <class T, cl_int invalid = CL_INVALID_VALUE>
cl_int release(T* object) {
  if (!object) return invalid;
  if (--object->references == 0) delete object;
  return CL_SUCCESS;
}

// A reference that the driver itself holds.
template <class T>
class Ref {
 public:
  Ref(T* object = nullptr) : object_(object) { retain(object_); }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { release(object_); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

// Page-aligned, and full of a value that a program should never get to see.
std::shared_ptr<Byte> allocate(std::size_t size);

struct Mapping {
  Grid device;
  Grid host;
  Extent extent;
  bool writable;
  std::shared_ptr<Byte> staging;
};

struct KernelCode;

}  // namespace fake

struct _cl_platform_id : fake::Object {};
struct _cl_device_id : fake::Object {};
struct _cl_context : fake::Object {};

struct _cl_command_queue : fake::Object {
  fake::Ref<_cl_context> context;
  cl_command_queue_properties properties;
};

struct _cl_mem : fake::Object {
  ~_cl_mem();

  bool is_image() const { return pixel_size != 0; }

  fake::Ref<_cl_context> context;
  fake::Ref<_cl_mem> parent;
  cl_mem_flags flags = 0;
  std::size_t offset = 0;  // in the parent
  std::size_t size = 0;
  fake::Grid device;
  fake::Grid host;  // with CL_MEM_USE_HOST_PTR
  std::shared_ptr<fake::Byte> allocation;
  bool maps_in_place = false;

  cl_image_format format{};
  std::size_t pixel_size = 0;
  std::size_t width = 0;
  std::size_t height = 0;

  std::mutex mutex;  // for the two lists
  std::vector<fake::Mapping> mappings;
  std::vector<std::function<void()>> destructors;
};

struct _cl_program : fake::Object {
  fake::Ref<_cl_context> context;
  std::string options;
};

struct _cl_kernel : fake::Object {
  fake::Ref<_cl_program> program;
  const fake::KernelCode* code;
  std::vector<cl_mem> buffers;
  std::vector<cl_uint> numbers;
};

// A command or a user event. From `status` on, the members are under the scheduler's lock.
struct _cl_event : fake::Object {
  struct Callback {
    cl_int trigger;
    void (*notify)(cl_event, cl_int, void*);
    void* data;
  };

  fake::Ref<_cl_context> context;
  fake::Ref<_cl_command_queue> queue;
  cl_command_type type = CL_COMMAND_USER;
  fake::Span host_written;
  bool doomed = false;

  cl_int status = CL_SUBMITTED;
  std::function<void()> work;
  std::vector<fake::Ref<_cl_event>> after;  // its wait list, and then what its queue adds
  std::size_t listed = 0;
  std::vector<Callback> callbacks;
  std::chrono::steady_clock::time_point due;
  bool needed = false;
};
