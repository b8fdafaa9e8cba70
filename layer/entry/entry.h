#pragma once

#include <type_traits>

#include "layer/driver/call.h"

namespace clsan::layer {

// What clsan does for each function. Where there is nothing, the call is counted and forwarded.
const cl_icd_dispatch& intercepts();

// Starts the checker if need be, and counts the call.
void note_call(const cl_icd_dispatch& driver);

template <class Result>
Result unavailable() {
  if constexpr (std::is_same_v<Result, cl_int>) return CL_INVALID_OPERATION;
  return Result();
}

template <class Member>
struct Entry;

// The way from the program to one intercept. `Route::driver(caller)` gives the next table down.
template <class Result, class... Args>
struct Entry<Result (*cl_icd_dispatch::*)(Args...)> {
  template <class Route, Result (*cl_icd_dispatch::*member)(Args...), const char* name>
  static Result enter(Args... args) {
    const cl_icd_dispatch& next = Route::driver(__builtin_return_address(0));
    if (!(next.*member)) return unavailable<Result>();
    // With both ways in active, a call comes by here twice.
    if (this_thread.call) return (next.*member)(args...);
    const Call call(name, next, __builtin_frame_address(0));
    note_call(next);
    const auto intercept = intercepts().*member;
    return (intercept ? intercept : next.*member)(args...);
  }
};

}  // namespace clsan::layer

#define CLSAN_DEFINE_NAME(function) constexpr char function##_name[] = #function;
#define CLSAN_ENTRY(Route, function) \
  Entry<decltype(&cl_icd_dispatch::function)>::enter<Route, &cl_icd_dispatch::function, function##_name>
