#pragma once

#include <deque>
#include <map>
#include <string>

#include "model/command.h"
#include "report/reporter.h"

namespace clsan::layer {

// What became of the launches under the option `kernels`. Needs the checker's lock.
class Launches {
 public:
  void checked();
  void unchecked(const std::string& kernel, const std::string& reason);

  // The report of such a launch comes on another thread. It counts once it is there.
  void report_expected() { ++expected_; }
  void report_arrived() { --expected_; }
  bool expects_reports() const { return expected_ > 0; }

  // The command may end only when the host does something.
  void may_wait_for_host(const model::CommandPtr& command) { waiting_for_host_.push_back(command); }
  bool any_may_wait_for_host();

  void summarise(report::Summary& summary) const;

 private:
  std::uint64_t checked_ = 0;
  std::uint64_t expected_ = 0;
  std::map<std::string, std::uint64_t> unchecked_;  // by their line in the summary
  std::deque<model::CommandPtr> waiting_for_host_;
};

}  // namespace clsan::layer
