#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>
#include <functional>
#include <utility>

#include "layer/driver/opencl.h"
#include "model/origin.h"
#include "report/stacks.h"

namespace clsan::layer {

class Call;

struct ThreadState {
  Call* call;                     // null in the program's own code, callbacks included
  const model::Origin* callback;  // where the running callback was set
  bool in_callback;               // of any kind, and so maybe on a thread of the driver's
  bool busy;                      // holds a lock of clsan's, or is about to
  bool uses_opencl;
};

inline thread_local constinit ThreadState this_thread{};

// One call into OpenCL. While it lasts, whatever else enters clsan on this thread is the loader's or the driver's
// doing.
class Call {
 public:
  Call(const char* name, const cl_icd_dispatch& driver, const void* stack_pointer, report::Caller caller = {})
      : name_(name),
        driver_(&driver),
        stack_pointer_(reinterpret_cast<std::uintptr_t>(stack_pointer)),
        caller_(caller),
        outer_(std::exchange(this_thread.call, this)) {}
  Call(const Call&) = delete;
  ~Call() { this_thread.call = outer_; }

  const char* name() const { return name_; }
  const cl_icd_dispatch& driver() const { return *driver_; }
  void set_driver(const cl_icd_dispatch& driver) { driver_ = &driver; }
  std::uintptr_t stack_pointer() const { return stack_pointer_; }

  // Takes the stack when first asked, which must not be under the checker's lock.
  const model::Origin& origin();
  const model::Origin& known_origin() const { return origin_; }

 private:
  const char* name_;
  const cl_icd_dispatch* driver_;
  std::uintptr_t stack_pointer_;
  report::Caller caller_;  // if it is the program's call
  Call* outer_;
  model::Origin origin_;
};

inline Call& this_call() { return *this_thread.call; }
inline const model::Origin& this_origin() { return this_call().origin(); }
// Empty outside a call, or if the call has not taken its stack.
inline model::Origin known_origin() { return this_thread.call ? this_call().known_origin() : model::Origin{}; }
inline const cl_icd_dispatch& driver() { return this_call().driver(); }

// Asks the driver for the object, with these flags and this host pointer.
using MakeObject = std::function<cl_mem(cl_mem_flags, void*, cl_int*)>;

// More than any real wait list: the count is wrong, and the driver can say so.
constexpr cl_uint kMaxWaitList = 1 << 20;

// Orders origins in time.
std::uint64_t next_step();

// The program's code runs inside the driver. `registration` is null where it may block.
class InCallback {
 public:
  explicit InCallback(const model::Origin* registration)
      : call_(std::exchange(this_thread.call, nullptr)),
        callback_(std::exchange(this_thread.callback, registration)),
        in_callback_(std::exchange(this_thread.in_callback, true)) {}
  InCallback(const InCallback&) = delete;
  ~InCallback() {
    this_thread.call = call_;
    this_thread.callback = callback_;
    this_thread.in_callback = in_callback_;
  }

 private:
  Call* call_;
  const model::Origin* callback_;
  bool in_callback_;
};

// While this lives, hooks and signal handlers that interrupt the thread leave clsan's state alone.
class Busy {
 public:
  Busy() = default;
  Busy(const Busy&) = delete;
  ~Busy() { this_thread.busy = was_; }

 private:
  bool was_ = std::exchange(this_thread.busy, true);
};

// False if memory ran out, which must never show as an exception in the program.
template <class Work>
bool without_exceptions(Work work) {
  try {
    work();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace clsan::layer
