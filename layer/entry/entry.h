#pragma once

#include <new>
#include <tuple>
#include <type_traits>

#include "layer/driver/call.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/driver/owned.h"
#include "layer/driver/queries.h"
#include "layer/watching/faults.h"

namespace clsan::layer {

// What clsan does for each function. Where there is nothing, the call is counted and forwarded.
const cl_icd_dispatch& intercepts();

// Starts the checker if need be, and counts the call.
void note_call(const cl_icd_dispatch& driver);

struct StepAfterCall {
  StepAfterCall() = default;
  StepAfterCall(const StepAfterCall&) = delete;
  [[gnu::always_inline]] ~StepAfterCall() { offer_turn(this_call().name(), this_call().known_origin().stack); }
};

// What a call returns if it cannot be made. A function that returns no status takes a place for it last.
template <class Result, class... Args>
Result fail_with(cl_int status, Args... args) {
  if constexpr (std::is_same_v<Result, cl_int>) return status;
  if constexpr (std::is_pointer_v<Result> && sizeof...(Args) > 0) {
    const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) set_status(last, status);
  }
  return Result();
}

// Makes a call of the program's through `intercept`.
template <class Result, class Intercept, class... Args>
Result run_intercept(const cl_icd_dispatch& driver, Intercept intercept, Args... args) {
  try {
    note_call(driver);
    const StepAfterCall last;
    const ReleaseDropped at_end;
    return intercept(args...);
  } catch (const std::bad_alloc&) {
    return fail_with<Result>(CL_OUT_OF_HOST_MEMORY, args...);
  }
}

// The same for an extension function.
template <class Result, class Intercept, class... Args>
Result run_call(const cl_icd_dispatch& driver, Intercept intercept, Args... args) {
  const auto call = [&](auto... given) {
    const harsh::ExtensionCall passes_it_by(this_call().name());
    return intercept(given...);
  };
  return run_intercept<Result>(driver, call, args...);
}

template <class Member>
struct Entry;

// The way from the program to one intercept. `Route::driver(caller)` gives the next table down.
template <class Result, class... Args>
struct Entry<Result (*cl_icd_dispatch::*)(Args...)> {
  template <class Route, Result (*cl_icd_dispatch::*member)(Args...), const char* name>
  static Result enter(Args... args) {
    const cl_icd_dispatch& next = Route::driver(__builtin_return_address(0));
    if (!(next.*member)) return fail_with<Result>(CL_INVALID_OPERATION, args...);
    // With both ways in active, a call comes by here twice.
    if (this_thread.call) return (next.*member)(args...);
    Call call(name, next, __builtin_frame_address(0));
    const auto forward = [&](Args... given) {
      if (harsh::is_on) call.set_driver(harsh::in_front_of(next));
      const auto intercept = intercepts().*member;
      return (intercept ? intercept : call.driver().*member)(given...);
    };
    return run_intercept<Result>(next, forward, args...);
  }
};

}  // namespace clsan::layer

#define CLSAN_DEFINE_NAME(function) constexpr char function##_name[] = #function;
#define CLSAN_ENTRY(Route, function) \
  Entry<decltype(&cl_icd_dispatch::function)>::enter<Route, &cl_icd_dispatch::function, function##_name>
