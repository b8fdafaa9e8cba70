#pragma once

namespace clsan::layer {

// Says what is to happen when a guard or watchpoint is hit.
void prepare_for_faults();

}  // namespace clsan::layer
