#pragma once

#include "layer/kernels/twin.h"
#include "rules/rules.h"

namespace clsan::layer {

// Turns a twin's report into findings. Needs the checker's lock.
void report_faults(const Twin& twin, const rewrite::ReportHead& report, std::span<const model::ObjectPtr> arguments,
                   const model::Origin& launch, rules::Findings& out);

}  // namespace clsan::layer
