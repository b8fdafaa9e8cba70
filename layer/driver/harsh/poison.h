// The liberty `poison`: whatever is undefined holds a pattern that is a NaN of each width, a huge index and a bad
// pointer.
#pragma once

#include "base/footprint.h"
#include "layer/driver/harsh/enqueue.h"
#include "layer/driver/harsh/pages.h"

namespace clsan::layer::harsh {

void poison(const Footprint& bytes);

// At least `size` bytes of it, to be read only. They cost little memory. Null if there is no room.
std::shared_ptr<Pages> poison_source(std::size_t size);

// Has the destination of a non-blocking read poisoned once it is accepted, if nothing has a right to what is there.
void poison_destination(Enqueue& read, const Footprint& bytes);

}  // namespace clsan::layer::harsh
