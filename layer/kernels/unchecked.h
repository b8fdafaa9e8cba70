#pragma once

#include <stdexcept>

namespace clsan::layer {

// Why a kernel runs as it is. The text goes into the summary.
struct Unchecked : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace clsan::layer
