#pragma once

#include <list>

#include "layer/watching/resources.h"
#include "watch/page_filter.h"

namespace clsan::layer {

// Watches the results of commands that only a status query has shown to be finished, until the next real wait.
class PolledResults {
 public:
  explicit PolledResults(Resources& resources) : resources_(resources) {}

  // Before the commands are completed, and after.
  void note(const model::Nodes& nodes, const model::Origin& query);
  void watch();
  void forget();

 private:
  Resources& resources_;
  std::list<watch::FilterEntry> watched_;
  Turns::Need steps_;
};

}  // namespace clsan::layer
