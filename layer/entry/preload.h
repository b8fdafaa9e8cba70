#pragma once

namespace clsan::layer {

// Null for a name that is not in the dispatch table.
void* exported_entry(const char* name);

// clsan's entry if `function` is that of the loader which it is preloaded in front of; else `function`.
void* in_front_of(void* function, const char* name);

}  // namespace clsan::layer
