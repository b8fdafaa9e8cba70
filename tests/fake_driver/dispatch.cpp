// The table of functions. Each call first asks the script what is to become of it.
#include <tuple>
#include <type_traits>

#include "layer/entry/api_list.h"
#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/script.h"

namespace fake {
namespace {

const cl_icd_dispatch& implemented() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch filled{};
    for (const auto add :
         {add_events, add_kernels, add_maps, add_memory_objects, add_platform, add_queues, add_transfers}) {
      add(filled);
    }
    return filled;
  }();
  return table;
}

template <class Result, class... Args>
Result turn_down(cl_int error, [[maybe_unused]] Args... args) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return error;
  } else {
    const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) not_made(error, last);
    return Result();
  }
}

template <class Member>
struct Scripted;

template <class Result, class... Args>
struct Scripted<Result (*cl_icd_dispatch::*)(Args...)> {
  template <auto member, const char* name>
  static Result call(Args... args) {
    const auto function = implemented().*member;
    if (!function) return turn_down<Result>(CL_INVALID_OPERATION, args...);
    this_fate = fate_of_call(name);
    return this_fate == Fate::refused ? turn_down<Result>(CL_OUT_OF_RESOURCES, args...) : function(args...);
  }
};

#define FAKE_NAME(function) constexpr char function##_name[] = #function;
CLSAN_API(FAKE_NAME)

}  // namespace

const cl_icd_dispatch& dispatch() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch filled{};
#define FAKE_FILL(function) \
  filled.function = Scripted<decltype(&cl_icd_dispatch::function)>::call<&cl_icd_dispatch::function, function##_name>;
    CLSAN_API(FAKE_FILL)
    return filled;
  }();
  return table;
}

}  // namespace fake
