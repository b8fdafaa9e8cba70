#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace clsan::report {

// Stderr and this process's log. Neither can fail the program. Not thread-safe.
class Outputs {
 public:
  Outputs();
  ~Outputs();

  void print(std::string_view text);

  // Under `clsan run`, a log that cannot be written to `folder` goes to the launcher instead.
  void start_log(const std::string& folder, const std::string& run);

  // Returns a message for the user the first time that a record reaches neither, else nothing.
  std::string log(std::string_view record);

  // True while a record has reached neither.
  bool log_is_lost() const;

  // The log stays the parent's.
  void leave_log_after_fork();

 private:
  struct Loggers;
  std::unique_ptr<Loggers> loggers_;
};

}  // namespace clsan::report
