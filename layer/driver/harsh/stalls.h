// A real driver may make a command wait for an earlier one that it does not follow: it may run an out-of-order queue in
// order, or order all uses of one object. If `delay` holds the earlier one, neither would ever run.
#pragma once

namespace clsan::layer::harsh {

// Starts a thread, if there is none, that lasts for as long as a started command overtakes another.
void watch_for_stalls();

}  // namespace clsan::layer::harsh
