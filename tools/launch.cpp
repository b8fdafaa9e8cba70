#include "launch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <stdexcept>

#include "report/inbox.h"
#include "report/paths.h"
#include "report/user_input.h"

namespace clsan::command {
namespace {

constexpr std::string_view kLibraryName = "libclsan.so";
constexpr std::string_view kAsanOption = "verify_asan_link_order=0";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The entries of a variable but for clsan's own, joined by colons.
std::string users_entries(const char* name, const char* separators) {
  const std::string value = variable(name);
  std::string entries;
  for (std::size_t start = 0, end = 0; start < value.size(); start = end + 1) {
    end = std::min(value.find_first_of(separators, start), value.size());
    const std::string entry = value.substr(start, end - start);
    if (!entry.empty() && entry != kAsanOption && report::base_name(entry) != kLibraryName)
      entries.append(entries.empty() ? "" : ":").append(entry);
  }
  return entries;
}

std::string joined(const std::string& first, char separator, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + separator + second;
}

std::string random_token() {
  std::random_device random;
  return std::to_string(std::uniform_int_distribution<std::uint64_t>()(random));
}

std::string new_temporary_folder() {
  const std::string parent = variable("TMPDIR");
  std::string path = report::absolute_path(parent.empty() ? "/tmp" : parent) + "/clsan-" + random_token();
  if (mkdir(path.c_str(), S_IRWXU) == 0) return path;
  const std::string cause = report::error_text(errno);
  throw std::runtime_error("cannot make the log folder " + path + ": " + cause + "; set TMPDIR or --log-dir");
}

void make_writable_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  const std::string trial = path + "/." + random_token();
  const int file = error ? -1 : open(trial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
  if (file < 0)
    throw std::runtime_error("cannot write to the log folder " + path + ": " +
                             report::error_text(error ? error.value() : errno));
  close(file);
  unlink(trial.c_str());
}

}  // namespace

bool can_be_preloaded(std::string_view path) { return path.find_first_of(" :$") == std::string_view::npos; }

Variables loading_variables(const std::string& library) {
  return {{"LD_PRELOAD", joined(library, ':', users_entries("LD_PRELOAD", ": "))},
          {"OPENCL_LAYERS", joined(users_entries("OPENCL_LAYERS", ":"), ':', library)},
          {"ASAN_OPTIONS", joined(users_entries("ASAN_OPTIONS", ":"), ':', std::string(kAsanOption))}};
}

report::Options options_of(const std::string& text, const report::Assignments& flags,
                           std::span<const std::string_view> rule_names) {
  report::Assignments settings;
  if (std::ranges::count(flags, "all", &report::Assignments::value_type::first) > 0)
    settings = {{"kernels", "1"}, {"harsh", "1"}, {"sampling", "0"}};
  std::ranges::copy_if(flags, std::back_inserter(settings), [](const auto& flag) { return flag.first != "all"; });
  const report::ParsedOptions parsed = report::parse_options(text, rule_names, settings);
  if (!parsed.problems.empty()) throw std::runtime_error(parsed.problems.front());
  return parsed.options;
}

Launch prepare_launch(const std::string& library, report::Options options) {
  if (options.log_dir.empty())
    options.log_dir = new_temporary_folder();
  else
    make_writable_folder(options.log_dir);
  // A nested run extends the outer one's id, so that the outer verdict covers it.
  const std::string run_id = joined(variable("CLSAN_RUN_ID"), '/', random_token());
  Variables variables = loading_variables(library);
  variables.emplace_back("CLSAN_RUN_ID", run_id);
  variables.emplace_back("CLSAN_OPTIONS", report::options_text(options));
  return {run_id, options.log_dir, report::open_inbox(run_id), variables};
}

}  // namespace clsan::command
