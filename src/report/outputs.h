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

  void start_log(const std::string& folder);

  // Returns a message for the user the first time that the log cannot be written, else nothing.
  std::string log(std::string_view record);

  // The log stays the parent's.
  void leave_log_after_fork();

 private:
  struct Loggers;
  std::unique_ptr<Loggers> loggers_;
};

}  // namespace clsan::report
