#include "report/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "report/paths.h"
#include "report/user_input.h"

namespace clsan::report {
namespace {

constexpr int kMaxIncludeDepth = 8;
constexpr std::string_view kInclude = "include";
constexpr std::string_view kRulePrefix = "rule.";

constexpr std::array kOptions{
    OptionInfo{"log_dir", &Options::log_dir, "The folder for logs, made if it is missing. Empty: no log."},
    OptionInfo{"fail_on", &Options::fail_on, "The lowest severity that fails the run."},
    OptionInfo{"exitcode", &Options::exitcode, "The status that replaces 0 when the run fails.", 255},
    OptionInfo{"halt_on_error", &Options::halt_on_error,
               "Abort, with SIGABRT, at the first finding that fails the run."},
    OptionInfo{"quiet", &Options::quiet, "Print nothing but problems with the options."},
    OptionInfo{"kernels", &Options::kernels, "Check what kernels really load and store."},
    OptionInfo{"kernel_cache", &Options::kernel_cache,
               "The folder for rewritten kernels. Empty: `clsan` in `$XDG_CACHE_HOME`, or else in `~/.cache`."},
    OptionInfo{"kernel_timeout", &Options::kernel_timeout,
               "How many seconds the rewriting of one kernel may take before it runs unchecked. 0: no limit."},
    OptionInfo{"harsh", &Options::harsh, "The liberties that `--harsh` takes. 1: all. 0: none."},
    OptionInfo{"bisect_dir", &Options::bisect_dir, "Set by `clsan bisect`, to choose the calls that get a liberty."},
    OptionInfo{"sampling", &Options::sampling, "Watch a call site less often once it has been clean many times."},
    OptionInfo{"watch_host", &Options::watch_host, "Watch the program's loads and stores. 0: judge API calls only."},
    OptionInfo{"watchpoints", &Options::watchpoints, "Step through the program while small results are pending."},
    OptionInfo{"watchpoints_per_site", &Options::watchpoints_per_site,
               "How many calls from one site are followed by stepping before sampling starts. 0: no stepping."},
    OptionInfo{"max_steps", &Options::max_steps, "How many instructions are stepped after one call. 0: no stepping."},
    OptionInfo{"host_ptr_aliases", &Options::host_ptr_aliases, "Accepted, and has no effect."},
    OptionInfo{"max_guards", &Options::max_guards, "The budget of guarded ranges and views."},
    OptionInfo{"guard_host_ptr", &Options::guard_host_ptr,
               "Guard all results in `CL_MEM_USE_HOST_PTR` memory until they are mapped or read in place. Finds more "
               "stale loads, but a system call that overwrites such results can fail."},
    OptionInfo{"self_check", &Options::self_check,
               "Verify the invariants of host watching as it runs, and abort on a fault in clsan. Slow; for tests."},
    OptionInfo{"hang_timeout", &Options::hang_timeout, "Explain a call that blocks for this many seconds. 0: off."},
    OptionInfo{"suppressions", &Options::suppressions, "A file of suppressions. Each use adds one."},
    OptionInfo{"wrapper", &Options::wrappers, "Code whose callers are to blame for its findings. Each use adds one."},
};

struct Setting {
  std::string name;
  std::string value;
  int line = 1;
  bool has_value = false;
  bool open_quote = false;
  bool has_quotes = false;
};

std::string unquoted(std::string_view text) {
  std::string value;
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && (letter == '"' || letter == '\''))
      quote = letter;
    else if (quote != 0 && letter == quote)
      quote = 0;
    else
      value += letter;
  }
  return value;
}

std::vector<Setting> split_settings(std::string_view text, bool is_file) {
  std::vector<Setting> settings;
  int line = 1;
  while (!text.empty()) {
    const std::string_view stops = is_file ? "\"':\n#" : "\"':";
    std::size_t end = text.find_first_of(stops);
    bool open_quote = false;
    while (end != std::string_view::npos && (text[end] == '"' || text[end] == '\'')) {
      end = text.find(text[end], end + 1);
      open_quote = end == std::string_view::npos;
      if (!open_quote) end = text.find_first_of(stops, end + 1);
    }
    if (const std::string_view item = trimmed(text.substr(0, end)); !item.empty()) {
      const std::size_t equals = item.find('=');
      settings.push_back({std::string(trimmed(item.substr(0, equals))), unquoted(trimmed(item.substr(equals + 1))),
                          line, equals != std::string_view::npos, open_quote,
                          item.find_first_of("\"'") != std::string_view::npos});
    }
    if (end != std::string_view::npos && text[end] == '#') end = text.find('\n', end);
    if (end == std::string_view::npos) break;
    line += static_cast<int>(std::ranges::count(text.substr(0, end + 1), '\n'));
    text.remove_prefix(end + 1);
  }
  return settings;
}

// Other sanitizers also take commas and blanks between options, and here a path would swallow the rest.
bool holds_another_option(std::string_view value) {
  for (std::size_t at = value.find_first_of(", "); at != std::string_view::npos; at = value.find_first_of(", ")) {
    value.remove_prefix(at + 1);
    const std::string_view name = value.substr(0, value.find_first_of(", ="));
    const bool is_known =
        name == kInclude || name.starts_with(kRulePrefix) || std::ranges::count(kOptions, name, &OptionInfo::name) != 0;
    if (is_known && value.substr(name.size()).starts_with('=')) return true;
  }
  return false;
}

// Stores one value, or says what it should have been.
struct Assignment {
  std::string_view value;
  const std::string& file;  // that holds the setting
  int maximum = 0;

  std::string to(bool& field) const {
    if (value != "0" && value != "1" && value != "false" && value != "true") return "0 or 1";
    field = value == "1" || value == "true";
    return {};
  }
  std::string to(int& field) const {
    return to_number(field) ? "" : "a whole number from 0 to " + std::to_string(maximum);
  }
  std::string to(double& field) const { return to_number(field) ? "" : "a number of seconds"; }
  std::string to(std::string& field) const {
    field = value.empty() ? "" : path();
    return {};
  }
  std::string to(std::vector<std::string>& field) const {
    if (value.empty()) return "a path";
    if (std::ranges::find(field, path()) == field.end()) field.push_back(path());
    return {};
  }
  std::string to(std::vector<FramePattern>& field) const {
    const FramePattern pattern(value);
    if (pattern.glob().empty()) return "a glob for a function, file or module";
    if (std::ranges::find(field, pattern) == field.end()) field.push_back(pattern);
    return {};
  }
  std::string to(std::optional<Severity>& field) const {
    if (value != "error" && value != "warning" && value != "never") return "error, warning or never";
    field = severity_named(value);
    return {};
  }
  std::string to(Liberties& field) const {
    Liberties chosen;
    if (bool all = false; to(all).empty()) {
      if (all) chosen.set();
    } else {
      for (std::size_t start = 0, end = 0; start <= value.size(); start = end + 1) {
        end = std::min(value.find(',', start), value.size());
        const auto* name = std::ranges::find(kLibertyNames, trimmed(value.substr(start, end - start)));
        if (name == kLibertyNames.end()) return "0, 1 or some of " + text_of({Liberties().set()});
        chosen.set(name - kLibertyNames.begin());
      }
    }
    field = chosen;
    return {};
  }

  template <typename Number>
  bool to_number(Number& field) const {
    Number number = 0;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    const bool valid = error == std::errc() && end == value.end() && number >= 0 && number <= maximum;
    if (valid) field = number;
    return valid;
  }

  std::string path() const {
    return std::filesystem::path(absolute_path(std::filesystem::path(file).parent_path() / value)).lexically_normal();
  }
};

class Parser {
 public:
  explicit Parser(std::span<const std::string_view> rule_names) : rule_names_(rule_names) {}

  // `file` is empty for the variable itself.
  void read(std::string_view text, const std::string& file) {
    std::vector<Setting> settings = split_settings(text, !file.empty());
    std::stable_partition(settings.begin(), settings.end(),
                          [](const Setting& setting) { return setting.name == kInclude; });
    for (const Setting& setting : settings) {
      const std::string problem = apply(setting, file);
      if (problem.empty()) continue;
      std::string place = file.empty() ? "CLSAN_OPTIONS" : file + ':' + std::to_string(setting.line);
      result.problems.push_back(place.append(": ").append(problem));
    }
  }

  void set_by_flag(const std::string& name, const std::string& value) {
    if (std::string problem = apply({.name = name, .value = value, .has_value = true, .has_quotes = true}, "");
        !problem.empty())
      result.problems.push_back(std::move(problem));
  }

  ParsedOptions result;

 private:
  // These return the problem, if there is one.
  std::string apply(const Setting& setting, const std::string& file) {
    const std::string& name = setting.name;
    if (setting.open_quote) return "the quote in '" + name + "' is never closed";
    const auto* option = std::ranges::find(kOptions, name, &OptionInfo::name);
    const bool is_rule =
        name.starts_with(kRulePrefix) && std::ranges::count(rule_names_, name.substr(kRulePrefix.size())) != 0;
    if (option == kOptions.end() && !is_rule && name != kInclude) return unknown_option(name);
    if (!setting.has_value) return "'" + name + "' has no value; write " + name + "=VALUE";
    if (!setting.has_quotes && holds_another_option(setting.value))
      return "the value of '" + name + "' holds another option; separate options with ':', or quote the value";

    std::string expected;
    if (is_rule) {
      expected = set_rule(name.substr(kRulePrefix.size()), setting.value);
    } else if (name == kInclude) {
      if (!setting.value.empty()) return include(Assignment{setting.value, file}.path());
      expected = "a path";
    } else {
      const Assignment assign{setting.value, file, option->maximum};
      expected = std::visit([&](auto field) { return assign.to(result.options.*field); }, option->field);
    }
    return expected.empty() ? "" : "option '" + name + "' must be " + expected + ", not '" + setting.value + "'";
  }

  std::string include(const std::string& path) {
    if (std::ranges::count(open_files_, path) != 0) return path + " includes itself";
    if (open_files_.size() == kMaxIncludeDepth)
      return "includes nest more than " + std::to_string(kMaxIncludeDepth) + " deep at " + path;
    const std::string text = read_users_file(path, "options file", result.problems);
    open_files_.push_back(path);
    read(text, path);
    open_files_.pop_back();
    return {};
  }

  std::string set_rule(const std::string& rule, std::string_view value) {
    if (value != "off" && !severity_named(value)) return "off, note, warning or error";
    result.options.rule_severity[rule] = severity_named(value);
    return {};
  }

  std::string unknown_option(std::string_view name) const {
    std::vector<std::string> valid{std::string(kInclude)};
    for (const OptionInfo& option : kOptions) valid.emplace_back(option.name);
    for (const std::string_view rule : rule_names_) valid.emplace_back(kRulePrefix).append(rule);
    return unknown_name_message("option", name, std::vector<std::string_view>(valid.begin(), valid.end()));
  }

  std::span<const std::string_view> rule_names_;
  std::vector<std::string> open_files_;
};

using Values = std::vector<std::string>;

Values values_of(bool value) { return {value ? "1" : "0"}; }
Values values_of(int value) { return {std::to_string(value)}; }
Values values_of(const std::string& value) { return {value}; }
Values values_of(const Values& values) { return values; }
Values values_of(std::optional<Severity> value) { return {std::string(value ? name_of(*value) : "never")}; }
Values values_of(Liberties value) { return {text_of(value)}; }
Values values_of(double value) {
  std::array<char, 32> digits{};
  return {std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr)};
}
Values values_of(const std::vector<FramePattern>& patterns) {
  Values values;
  for (const FramePattern& pattern : patterns) values.push_back(pattern.text());
  return values;
}

std::string in_quotes_if_needed(const std::string& value) {
  if (value.find_first_of("=:'\" \t\r\n") == std::string::npos) return value;
  std::string text = "'";
  for (const char letter : value) text += letter == '\'' ? R"('"'"')" : std::string(1, letter);
  return text + "'";
}

}  // namespace

std::span<const OptionInfo> option_table() { return kOptions; }

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"note", "warning", "error"};
  return kNames[static_cast<std::size_t>(severity)];
}

std::string text_of(Liberties liberties) {
  std::string text;
  for (std::size_t index = 0; index < liberties.size(); ++index)
    if (liberties[index]) text.append(text.empty() ? "" : ",").append(kLibertyNames[index]);
  return text.empty() ? "0" : text;
}

std::optional<Severity> severity_named(std::string_view name) {
  for (const Severity severity : {Severity::note, Severity::warning, Severity::error})
    if (name == name_of(severity)) return severity;
  return std::nullopt;
}

ParsedOptions parse_options(std::string_view text, std::span<const std::string_view> rule_names,
                            const Assignments& flags) {
  Parser parser(rule_names);
  parser.read(text, "");
  for (const auto& [name, value] : flags) parser.set_by_flag(name, value);
  return std::move(parser.result);
}

Assignments assignments_of(const Options& options, bool all) {
  const Options defaults;
  Assignments assignments;
  for (const OptionInfo& option : kOptions) {
    const auto values_in = [&](const Options& source) {
      return std::visit([&](auto field) { return values_of(source.*field); }, option.field);
    };
    if (!all && values_in(options) == values_in(defaults)) continue;
    for (const std::string& value : values_in(options)) assignments.emplace_back(option.name, value);
  }
  for (const auto& [rule, severity] : options.rule_severity)
    assignments.emplace_back(std::string(kRulePrefix) + rule, severity ? name_of(*severity) : "off");
  return assignments;
}

std::string options_text(const Options& options) {
  std::string text;
  for (const auto& [name, value] : assignments_of(options, false))
    text.append(text.empty() ? "" : ":").append(name).append("=").append(in_quotes_if_needed(value));
  return text;
}

}  // namespace clsan::report
