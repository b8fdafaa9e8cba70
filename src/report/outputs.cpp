#include "report/outputs.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/common.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <utility>

#include "report/inbox.h"
#include "report/user_input.h"

namespace clsan::report {
namespace {

constexpr int kFullPipePatienceMs = 1000;
constexpr std::size_t kMaxUnsentSize = std::size_t{16} << 20U;

// A closed pipe or a limit on file size raises a signal that would end the program.
class WriteSignalsDiscarded {
 public:
  WriteSignalsDiscarded() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &previous_mask_);
  }
  ~WriteSignalsDiscarded() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }
  WriteSignalsDiscarded(const WriteSignalsDiscarded&) = delete;
  WriteSignalsDiscarded& operator=(const WriteSignalsDiscarded&) = delete;

  void after_error(int error) const {
    const timespec no_wait{};
    if (error == EPIPE || error == EFBIG) sigtimedwait(&signals_, nullptr, &no_wait);
  }

 private:
  sigset_t signals_{};
  sigset_t previous_mask_{};
};

// Returns the error number. No stdio, whose lock the thread at fault may hold.
int write_all(int descriptor, std::string_view bytes) {
  const WriteSignalsDiscarded signals;
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    const int error = errno;
    pollfd writable{descriptor, POLLOUT, 0};
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (error != EINTR && (error != EAGAIN || poll(&writable, 1, kFullPipePatienceMs) != 1)) {
      signals.after_error(error);
      return error;
    }
  }
  return 0;
}

using FileIdentity = std::pair<dev_t, ino_t>;

FileIdentity identity_of(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

// Messages arrive formatted and are written at once.
class DirectSink : public spdlog::sinks::sink {
 public:
  void flush() override {}
  void set_pattern(const std::string&) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter>) override {}

 protected:
  static std::string_view payload_of(const spdlog::details::log_msg& message) {
    return {message.payload.data(), message.payload.size()};
  }
};

class StderrSink final : public DirectSink {
 public:
  void log(const spdlog::details::log_msg& message) override { write_all(STDERR_FILENO, payload_of(message)); }
};

// The program may close the descriptor and get its number again for a file of its own, or remove the folder.
class LogFile {
 public:
  explicit LogFile(std::string path) : path_(std::move(path)) { open_file(O_CREAT | O_EXCL); }
  ~LogFile() {
    if (is_open()) close(descriptor_);
  }
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;

  // Nothing follows a lost record, so the file has no summary and counts as incomplete.
  bool append(std::string_view record) {
    if (error_ == 0 && !is_open()) open_file(0);
    if (error_ == 0 && is_removed()) error_ = ENOENT;
    if (error_ == 0) error_ = write_all(descriptor_, record);
    return error_ == 0;
  }

  bool was_closed_by_program() const { return reopened_ || (descriptor_ >= 0 && !is_open()); }

  std::string failure() const { return "cannot write the log " + path_ + ": " + error_text(error_); }

 private:
  bool is_open() const { return descriptor_ >= 0 && identity_of(descriptor_) == identity_; }

  bool is_removed() const {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 && status.st_nlink == 0;
  }

  void open_file(int creation_flags) {
    reopened_ = descriptor_ >= 0;
    const int opened = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | creation_flags, 0666);
    // A program that has closed its standard streams expects to get their numbers back.
    const bool is_standard = opened >= 0 && opened <= STDERR_FILENO;
    descriptor_ = is_standard ? fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : opened;
    if (descriptor_ < 0) error_ = errno;
    if (is_standard) close(opened);
    identity_ = identity_of(descriptor_);
  }

  std::string path_;
  int descriptor_ = -1;
  FileIdentity identity_;
  int error_ = 0;
  bool reopened_ = false;
};

// Writes to the file. Once that fails, it sends the whole log, from its first record, to the launcher.
class LogSink final : public DirectSink {
 public:
  LogSink(const std::string& folder, std::string run) : run_(std::move(run)) {
    const auto ticks = std::chrono::system_clock::now().time_since_epoch().count();
    name_ = "clsan-" + std::to_string(ticks) + '-' + std::to_string(getpid()) + ".jsonl";
    if (folder.empty()) return;
    std::error_code ignored;  // opening the file fails too
    std::filesystem::create_directories(folder, ignored);
    file_.emplace(std::filesystem::path(folder) / name_);
  }

  void log(const spdlog::details::log_msg& message) override {
    if (!run_.empty() && unsent_.size() <= kMaxUnsentSize) unsent_ += payload_of(message);
    if (file_ && file_->append(payload_of(message))) return;
    lost_ = run_.empty() || unsent_.size() > kMaxUnsentSize || !send_to_inbox(run_, name_, unsent_);
    if (!lost_) unsent_.clear();
  }

  bool lost() const { return lost_; }
  bool was_closed_by_program() const { return file_ && file_->was_closed_by_program(); }

  std::string take_failure() {
    if (!lost_ || std::exchange(failure_told_, true)) return {};
    return (file_ ? file_->failure() : "there is no log_dir") +
           (run_.empty() ? "" : "; clsan run is out of reach too, so its verdict may miss this process");
  }

 private:
  std::string run_;
  std::string name_;
  std::optional<LogFile> file_;
  std::string unsent_;
  bool lost_ = false;
  bool failure_told_ = false;
};

}  // namespace

struct Outputs::Loggers {
  spdlog::logger text{"text", std::make_shared<StderrSink>()};
  spdlog::logger records{"records"};
  std::shared_ptr<LogSink> log;
  FileIdentity first_stderr = identity_of(STDERR_FILENO);
};

Outputs::Outputs() : loggers_(std::make_unique<Loggers>()) {}
Outputs::~Outputs() = default;

void Outputs::print(std::string_view text) {
  // Test runners redirect stderr, and text should follow. But once a program has closed all its descriptors, number 2
  // is just the third file that it opened.
  const bool descriptors_were_closed = loggers_->log && loggers_->log->was_closed_by_program();
  if (descriptors_were_closed && identity_of(STDERR_FILENO) != loggers_->first_stderr) return;
  loggers_->text.log(spdlog::level::info, spdlog::string_view_t(text.data(), text.size()));
}

void Outputs::start_log(const std::string& folder, const std::string& run) {
  loggers_->log = std::make_shared<LogSink>(folder, run);
  loggers_->records.sinks() = {loggers_->log};
}

std::string Outputs::log(std::string_view record) {
  loggers_->records.log(spdlog::level::info, spdlog::string_view_t(record.data(), record.size()));
  return loggers_->log ? loggers_->log->take_failure() : "";
}

bool Outputs::log_is_lost() const { return loggers_->log && loggers_->log->lost(); }

void Outputs::leave_log_after_fork() {
  loggers_->records.sinks().clear();
  loggers_->log.reset();
}

}  // namespace clsan::report
