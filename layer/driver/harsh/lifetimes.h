#pragma once

namespace clsan::layer::harsh {

// Before a count of references or maps is told, which what `delay` holds would raise.
void release_all_kept();

}  // namespace clsan::layer::harsh
