// Which calls get a liberty: all, but for a run of `clsan bisect`.
#pragma once

#include "layer/driver/harsh/harsh.h"

namespace clsan::layer::harsh {

// The ways in which a liberty applies to a call.
enum class Use {
  late_start,
  host_ptr_copy,
  svm_copy,
  padded_pitches,
  least_alignment,
  poisoned_object,
  poisoned_map,
  poisoned_destination,
};

void choose_sites(report::Reporter& reporter);

// For the running call. Not under the lock.
bool takes(Use use);
// For maps too large to change each time: the 1st, 2nd, 4th, 8th... of an object from one site. Not under the lock.
bool samples_map_of(cl_mem object);

}  // namespace clsan::layer::harsh
