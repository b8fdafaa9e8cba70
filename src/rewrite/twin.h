#pragma once

#include "rewrite/protocol.h"

namespace clsan::rewrite {

// It has the one kernel and what that calls. Other functions are left as declarations.
Twin make_twin(const Job& job);

}  // namespace clsan::rewrite
