// Runs the random programs of a range of seeds. README.md explains them.
#include <algorithm>
#include <charconv>
#include <cstdio>

#include "generator/program.h"

namespace {

struct Options {
  std::vector<std::uint64_t> numbers;
  bool remove_wait = false;
  Features unwanted;
};

[[noreturn]] void show_usage() {
  std::fputs("usage: random_programs FIRST_SEED COUNT [--trace] [--remove-wait] [--no-FEATURE]...\nfeatures:", stderr);
  for (const std::string_view name : kFeatureNames) std::fprintf(stderr, " %s", std::string(name).c_str());
  std::fputs("\n", stderr);
  std::exit(2);
}

Options parse(const std::vector<std::string_view>& arguments) {
  Options options;
  for (const std::string_view argument : arguments) {
    std::uint64_t number = 0;
    const auto feature = std::ranges::find(kFeatureNames, argument.starts_with("--no-") ? argument.substr(5) : "");
    if (argument == "--trace") {
      report::tracing = true;
    } else if (argument == "--remove-wait") {
      options.remove_wait = true;
    } else if (feature != std::end(kFeatureNames)) {
      options.unwanted.set(feature - kFeatureNames);
    } else if (const auto [end, error] = std::from_chars(argument.begin(), argument.end(), number);
               error == std::errc() && end == argument.end()) {
      options.numbers.push_back(number);
    } else {
      show_usage();
    }
  }
  if (options.numbers.size() != 2) show_usage();
  return options;
}

void run_companion(const Device& cl, std::uint64_t seed, int number) {
  report::program_number = number;
  Program program(cl, seed);
  program.run_steps();
  program.wind_down();
}

// Some seeds run further programs at the same time. They share the context and the heap, and nothing else.
Program::Rules run_seed(const Device& cl, std::uint64_t seed, bool remove_wait) {
  Dice dice(seed);
  Program program(cl, dice.next());
  {
    std::vector<std::jthread> companions;
    for (int number = 1; number <= 2 && cl.has(Feature::threads) && dice.one_in(4); ++number)
      companions.emplace_back(run_companion, std::cref(cl), dice.next(), number);
    program.run_steps();
  }
  Program::Rules rules = remove_wait ? program.remove_a_wait() : Program::Rules();
  program.wind_down();
  return rules;
}

}  // namespace

int main(int argc, char** argv) {
  const Options options = parse({argv + 1, argv + argc});
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const Device cl(options.unwanted);
  std::printf("device: %s\n", cl.name.c_str());
  const std::uint64_t first = options.numbers[0];
  for (std::uint64_t seed = first; seed - first < options.numbers[1]; ++seed) {
    report::begin_seed(seed);
    report::say("starts");
    const Program::Rules rules = run_seed(cl, seed, options.remove_wait);
    std::string verdict = rules.empty() ? "correct" : "wrong";
    for (const std::string& rule : rules) verdict += " " + rule;
    report::say(verdict);
    // clsan reports each pair of lines once, so a second bug needs a new process.
    if (!rules.empty()) break;
  }
}
