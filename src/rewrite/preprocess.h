#pragma once

#include "rewrite/protocol.h"

namespace clsan::rewrite {

// It assumes nothing of the driver: a condition on a macro that the source does not define becomes a question.
Preprocessed preprocess(const Source& source);

}  // namespace clsan::rewrite
