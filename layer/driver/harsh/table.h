#pragma once

#include "layer/driver/call.h"

namespace clsan::layer::harsh {

// While the result lives, driver() is the real one.
Call real_call();

template <class Result, class... Args>
using Function = Result (*)(Args...);

template <auto function, class Result, class... Args>
Result over_real_driver(Args... args) {
  const Call call = real_call();
  return function(args...);
}

// What the real driver lacks stays lacking.
template <auto function, class Result, class... Args>
void replace(Function<Result, Args...>& entry) {
  if (entry) entry = over_real_driver<function, Result, Args...>;
}

// Each replaces its part of the table, and is in the file of its name.
void replace_enqueues(cl_icd_dispatch& table);
void replace_events(cl_icd_dispatch& table);
void replace_lifetimes(cl_icd_dispatch& table);
void replace_maps(cl_icd_dispatch& table);
void replace_objects(cl_icd_dispatch& table);
void replace_kernels(cl_icd_dispatch& table);
void replace_svm(cl_icd_dispatch& table);

}  // namespace clsan::layer::harsh
