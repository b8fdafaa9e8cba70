#pragma once

#include <cerrno>
#include <cstdint>
#include <utility>

#include "layer/driver/opencl.h"
#include "model/origin.h"

namespace clsan::layer {

class Call;

struct ThreadState {
  Call* call;                     // null in the program's own code, callbacks included
  const model::Origin* callback;  // where the running callback was set
  bool locked;                    // holds the checker's lock, or is about to
  bool uses_opencl;
};

inline thread_local constinit ThreadState this_thread{};

// One call into OpenCL. While it lasts, whatever else enters clsan on this thread is the loader's or the driver's
// doing.
class Call {
 public:
  Call(const char* name, const cl_icd_dispatch& driver, const void* stack_pointer)
      : name_(name),
        driver_(driver),
        stack_pointer_(reinterpret_cast<std::uintptr_t>(stack_pointer)),
        outer_(std::exchange(this_thread.call, this)) {}
  Call(const Call&) = delete;
  ~Call() { this_thread.call = outer_; }

  const char* name() const { return name_; }
  const cl_icd_dispatch& driver() const { return driver_; }
  std::uintptr_t stack_pointer() const { return stack_pointer_; }

  // Takes the stack when first asked, which must not be under the checker's lock.
  const model::Origin& origin();
  const model::Origin& known_origin() const { return origin_; }

 private:
  const char* name_;
  const cl_icd_dispatch& driver_;
  std::uintptr_t stack_pointer_;
  Call* outer_;
  model::Origin origin_;
};

inline Call& this_call() { return *this_thread.call; }
inline const model::Origin& this_origin() { return this_call().origin(); }
inline const cl_icd_dispatch& driver() { return this_call().driver(); }

// Orders origins in time.
std::uint64_t next_step();

// The program's code runs inside the driver. `registration` is null where it may block.
class InCallback {
 public:
  explicit InCallback(const model::Origin* registration)
      : call_(std::exchange(this_thread.call, nullptr)), callback_(std::exchange(this_thread.callback, registration)) {}
  InCallback(const InCallback&) = delete;
  ~InCallback() {
    this_thread.call = call_;
    this_thread.callback = callback_;
  }

 private:
  Call* call_;
  const model::Origin* callback_;
};

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace clsan::layer
