#pragma once

#include <cstring>
#include <optional>
#include <string>

#include "layer/driver/opencl.h"

namespace clsan::layer {

// clsan's own use of a clGet...Info function. `keys` are all its arguments before the size.
template <class T, class Function, class... Keys>
std::optional<T> query(Function function, Keys... keys) {
  T value{};
  return function && function(keys..., sizeof value, &value, nullptr) == CL_SUCCESS ? std::optional(value)
                                                                                    : std::nullopt;
}

template <class Function, class... Keys>
std::string query_text(Function function, Keys... keys) {
  std::size_t size = 0;
  if (!function || function(keys..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size + 1, '\0');
  function(keys..., size, text.data(), nullptr);
  text.resize(std::strlen(text.c_str()));
  return text;
}

// The program's buffer for an answer need not be aligned.
template <class T>
T answer_in(const void* value) {
  T answer;
  std::memcpy(&answer, value, sizeof answer);
  return answer;
}

template <class T>
void set_answer(void* value, T answer) {
  std::memcpy(value, &answer, sizeof answer);
}

inline void set_status(cl_int* out, cl_int status) {
  if (out) *out = status;
}

}  // namespace clsan::layer
