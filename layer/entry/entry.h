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

// Runs `work(args...)` as a Call, and then has the program stepped if there is a need. Each instruction of clsan's that
// comes later costs a step, so this must be the last thing that an entry point does.
template <class Result, class Work, class... Args>
[[gnu::always_inline]] inline Result as_call(const char* name, const cl_icd_dispatch& driver, Work work, Args... args) {
  std::conditional_t<std::is_void_v<Result>, cl_int, Result> result{};
  bool is_stepped = false;
  {
    Call call(name, driver, __builtin_frame_address(0), report::caller());
    TurnAfterCall turn;
    if constexpr (std::is_void_v<Result>)
      work(args...);
    else
      result = work(args...);
    is_stepped = turn.ask(call);
  }
  if constexpr (std::is_same_v<Result, cl_int>) return is_stepped ? arch::start_stepping(result) : result;
  if (is_stepped) arch::start_stepping();
  return static_cast<Result>(result);
}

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
Result run_intercept(Intercept intercept, Args... args) {
  try {
    note_call(driver());
    const ReleaseDropped at_end;
    return intercept(args...);
  } catch (const std::bad_alloc&) {
    return fail_with<Result>(CL_OUT_OF_HOST_MEMORY, args...);
  }
}

// The same for an extension function.
template <class Result, class Intercept, class... Args>
Result run_call(Intercept intercept, Args... args) {
  const auto call = [&](auto... given) {
    const harsh::ExtensionCall passes_it_by(this_call().name());
    return intercept(given...);
  };
  return run_intercept<Result>(call, args...);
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
    const auto work = [](Args... given) { return run_intercept<Result>(dispatch<member>, given...); };
    return as_call<Result>(name, next, work, args...);
  }

 private:
  template <Result (*cl_icd_dispatch::*member)(Args...)>
  static Result dispatch(Args... args) {
    if (harsh::is_on) this_call().set_driver(harsh::in_front_of(driver()));
    const auto intercept = intercepts().*member;
    return (intercept ? intercept : driver().*member)(args...);
  }
};

}  // namespace clsan::layer

#define CLSAN_DEFINE_NAME(function) constexpr char function##_name[] = #function;
#define CLSAN_ENTRY(Route, function) \
  Entry<decltype(&cl_icd_dispatch::function)>::enter<Route, &cl_icd_dispatch::function, function##_name>
