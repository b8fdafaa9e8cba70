#pragma once

// Bringing a command's data to the program's memory as soon as the driver has it, for when something other than a
// wait that clsan sees will rely on it. None of this adds an edge to the model.
#include "layer/checker/checker.h"

namespace clsan::layer {

struct Landing {
  model::CommandPtr command;
  PrivateEvent event;
};

// Takes over one reference.
PrivateEvent adopt_event(cl_event event);

// A user event that is set once all have landed; null if none could be made, and then they have been waited for.
PrivateEvent land_then_set(const std::vector<Landing>& landings, cl_context context);

// The program is about to do something that can order commands or write memory unseen.
void lose_track(const char* function);

}  // namespace clsan::layer
