#pragma once

#include "layer/kernels/twin.h"
#include "rules/rules.h"

namespace clsan::layer {

// The memory that a report's slots and addresses stand for.
struct Targets {
  std::vector<model::ObjectPtr> arguments;
  std::vector<model::ObjectPtr> svm_blocks;
};

// Turns a twin's report into findings. Needs the checker's lock.
void report_faults(const Twin& twin, const rewrite::ReportHead& report, const Targets& targets,
                   const model::Origin& launch, rules::Findings& out);

}  // namespace clsan::layer
