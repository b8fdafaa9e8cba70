#pragma once

namespace clsan::layer {

// A function that clsan does not model was given this, which may be a command buffer. Needs the lock.
void note_unknown_recording(void* handle);

}  // namespace clsan::layer
