#pragma once

namespace clsan::layer::harsh {

// Before a count of references is told, which those that `delay` keeps would raise.
void release_all_kept();

}  // namespace clsan::layer::harsh
