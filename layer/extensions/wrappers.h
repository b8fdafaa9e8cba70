#pragma once

// Extension functions bypass the dispatch table, so clsan hands out a wrapper when the program looks one up.
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>

#include "layer/entry/entry.h"

namespace clsan::layer {

// A driver's function, as the program has just looked it up.
struct Lookup {
  std::string_view name;
  void* real;
  cl_platform_id platform;  // may be null
};

// Remembers which real function each of a fixed set of wrappers stands for.
template <std::size_t kCount>
class Bindings {
 public:
  struct Binding {
    void* real;
    const cl_icd_dispatch* driver;
    const char* name;
  };

  // kCount if all are taken.
  std::size_t bind(const Lookup& lookup) {
    const std::lock_guard lock(mutex_);
    for (std::size_t slot = 0; slot < kCount; ++slot) {
      Binding& binding = bindings_[slot];
      if (!binding.real) binding = {lookup.real, &driver(), strndup(lookup.name.data(), lookup.name.size())};
      if (binding.real == lookup.real && binding.name == lookup.name) return slot;
    }
    return kCount;
  }

  const Binding& operator[](std::size_t slot) const { return bindings_[slot]; }

 private:
  std::mutex mutex_;
  Binding bindings_[kCount]{};
};

// `intercept` takes the real function, then its arguments.
template <auto intercept, std::size_t kCount>
struct Wrappers;

template <class Result, class... Args, Result (*intercept)(Result (*)(Args...), Args...), std::size_t kCount>
struct Wrappers<intercept, kCount> {
  static inline constinit Bindings<kCount> bindings;

  template <std::size_t slot>
  static Result enter(Args... args) {
    return run(bindings[slot], args...);
  }

  [[gnu::noinline]] static Result run(const typename Bindings<kCount>::Binding& binding, Args... args) {
    const auto real = reinterpret_cast<Result (*)(Args...)>(binding.real);
    if (this_thread.call) return real(args...);
    const auto work = [real](Args... given) { return run_call<Result>(intercept, real, given...); };
    return as_call<Result>(binding.name, *binding.driver, work, args...);
  }

  template <std::size_t... slots>
  static void* bind(const Lookup& lookup, std::index_sequence<slots...>) {
    void* const entries[] = {reinterpret_cast<void*>(enter<slots>)..., nullptr};
    return entries[bindings.bind(lookup)];
  }
};

// Null if `kCount` functions, of as many drivers, have taken all the wrappers.
template <auto intercept, std::size_t kCount = 4>
void* wrap(const Lookup& lookup) {
  return Wrappers<intercept, kCount>::bind(lookup, std::make_index_sequence<kCount>());
}

// Each returns null for a function that is not its own.
void* wrap_command_buffer_function(const Lookup& lookup);
void* wrap_semaphore_function(const Lookup& lookup);
void* wrap_usm_function(const Lookup& lookup);

// For any function. Null if there are no wrappers left.
void* wrap_unknown_function(const Lookup& lookup);

}  // namespace clsan::layer
