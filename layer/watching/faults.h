#pragma once

namespace clsan::layer {

// Says what is to happen when a guard is hit, or a step is taken.
void prepare_for_faults();

}  // namespace clsan::layer
