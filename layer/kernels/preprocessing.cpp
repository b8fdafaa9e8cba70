#include "layer/kernels/preprocessing.h"

#include <fmt/format.h>

#include <filesystem>

#include "layer/kernels/cache.h"
#include "layer/kernels/helper.h"
#include "model/build_options.h"
#include "report/hash.h"
#include "report/user_input.h"

namespace clsan::layer {
namespace {

// An answer can lead into a branch with more questions.
constexpr int kMaxRounds = 16;
constexpr std::size_t kLargestHeader = 1 << 30;

std::uint64_t hash_of_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return 0;
  return report::hash_bytes(report::read_file(path, kLargestHeader).value_or(""));
}

rewrite::Source source_of(const std::string& text, const Headers& headers, const std::string& options) {
  // Drivers differ on what these mean, and a twin must not compute something else.
  if (options.find_first_of("'\\") != std::string::npos) throw Unchecked("its build options have ' or \\ in them");
  model::BuildOptions parsed(options);
  for (const std::string& option : parsed.others) {
    if (option.starts_with("-U") || option.starts_with("-i") || option.starts_with("-x"))
      throw Unchecked("it is built with " + option);
  }
  std::erase_if(parsed.others,
                [](const std::string& option) { return option == "-Werror" || option == "-cl-kernel-arg-info"; });
  return {text, headers, std::move(parsed.definitions), std::move(parsed.include_folders), std::move(parsed.others)};
}

rewrite::Preprocessed preprocess_anew(Device& device, rewrite::Source source) {
  for (int round = 0; round < kMaxRounds; ++round) {
    auto result = ask_helper<rewrite::Preprocessed>("preprocess", source);
    if (result.questions.empty()) return result;
    const auto values = device.macros(result.questions, options_for_driver(source.options));
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (const std::optional<std::string>& value = values[index])
        source.driver_macros[result.questions[index]] = *value;
      else
        source.undefined_macros.push_back(result.questions[index]);
    }
  }
  throw Unchecked(fmt::format("its conditions on the driver's macros are nested more than {} deep", kMaxRounds));
}

}  // namespace

rewrite::Unit preprocess(Device& device, const std::string& text, const Headers& headers, const std::string& options) {
  const rewrite::Source source = source_of(text, headers, options);
  const CacheEntry entry("unit", {helper_identity(), device.identity, rewrite::encode(source)});
  std::optional<rewrite::Preprocessed> result = entry.load_as<rewrite::Preprocessed>();
  const auto is_unchanged = [](const auto& file) { return hash_of_file(file.first) == file.second; };
  if (!result || !std::ranges::all_of(result->files, is_unchanged)) {
    result = preprocess_anew(device, source);
    for (auto& [path, hash] : result->files) hash = hash_of_file(path);
    entry.store(rewrite::encode(*result));
  }
  if (!result->problem.empty()) throw Unchecked(result->problem);
  return std::move(result->unit);
}

std::string options_for_driver(const std::vector<std::string>& options) {
  std::string text = "-w";
  for (const std::string& option : options) text.append(" ").append(option);
  return text;
}

}  // namespace clsan::layer
