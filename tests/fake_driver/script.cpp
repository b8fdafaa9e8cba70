#include "tests/fake_driver/script.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <sstream>
#include <vector>

namespace fake {
namespace {

struct Mishap {
  std::string function;
  unsigned calls_to_go;
  Fate fate;
};

[[noreturn]] void reject(const char* name) {
  std::fprintf(stderr, "fake driver: %s has the bad value '%s'\n", name, std::getenv(name));
  std::abort();
}

std::uint64_t number_in(const char* name, const char* text) {
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(text, &end, 0);
  if (end == text || *end) reject(name);
  return number;
}

std::uint64_t number_from(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text ? number_in(name, text) : otherwise;
}

// The position of the variable's value among `words`, or 0 if it is not set.
int choice_from(const char* name, std::initializer_list<std::string_view> words) {
  const char* const text = std::getenv(name);
  int position = 0;
  for (const std::string_view word : words) {
    if (!text || word == text) return position;
    ++position;
  }
  reject(name);
}

struct Script {
  std::mutex mutex;
  Settings settings{.seed = number_from("FAKE_CL_SEED", 0),
                    .pace = static_cast<Pace>(choice_from("FAKE_CL_PACE", {"random", "eager", "lazy"})),
                    .delay = std::chrono::microseconds(number_from("FAKE_CL_DELAY_US", Settings().delay.count())),
                    .cpu = choice_from("FAKE_CL_DEVICE", {"gpu", "cpu"}) == 1,
                    .early_writes = choice_from("FAKE_CL_EARLY_WRITES", {"0", "1"}) == 1,
                    .vendor_id = static_cast<cl_uint>(number_from("FAKE_CL_VENDOR_ID", Settings().vendor_id))};
  std::mt19937_64 dice{settings.seed};
  std::vector<Mishap> mishaps;

  Script() {
    add_from("FAKE_CL_REFUSE", Fate::refused);
    add_from("FAKE_CL_FAIL", Fate::failed);
  }

  void add_from(const char* name, Fate fate) {
    const char* const text = std::getenv(name);
    std::istringstream entries(text ? text : "");
    for (std::string entry; std::getline(entries, entry, ',');) {
      const std::size_t colon = entry.find(':');
      const auto nth = colon == std::string::npos ? 0 : static_cast<unsigned>(number_in(name, &entry[colon + 1]));
      if (nth == 0) reject(name);
      mishaps.push_back({entry.substr(0, colon), nth, fate});
    }
  }
};

// Never destroyed: the driver's threads outlive main.
Script& script() {
  static auto* const script = new Script;
  return *script;
}

void add(const Mishap& mishap) {
  const std::lock_guard lock(script().mutex);
  script().mishaps.push_back(mishap);
}

}  // namespace

void configure(const Settings& settings) {
  const std::lock_guard lock(script().mutex);
  script().settings = settings;
  script().dice.seed(settings.seed);
  script().mishaps.clear();
}

void refuse(const std::string& function, unsigned nth) { add({function, nth, Fate::refused}); }

void fail(const std::string& function, unsigned nth) { add({function, nth, Fate::failed}); }

Settings settings() {
  const std::lock_guard lock(script().mutex);
  return script().settings;
}

std::size_t roll(std::size_t limit) {
  const std::lock_guard lock(script().mutex);
  return script().dice() % limit;
}

Fate fate_of_call(std::string_view function) {
  const std::lock_guard lock(script().mutex);
  Fate fate = Fate::normal;
  for (Mishap& mishap : script().mishaps) {
    if (mishap.function == function && --mishap.calls_to_go == 0) fate = mishap.fate;
  }
  std::erase_if(script().mishaps, [](const Mishap& mishap) { return mishap.calls_to_go == 0; });
  return fate;
}

}  // namespace fake
