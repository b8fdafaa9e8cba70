#include "support/scenario.h"

#include <sys/wait.h>

#include "support/crash_witness.h"

namespace {

const Scenario* last_scenario = nullptr;
volatile int last_used;

void run(const Scenario& scenario) {
  if (scenario.alone) return scenario.alone();
  Device cl;
  scenario.with_device(cl);
  cl.finish();
}

}  // namespace

Scenario::Scenario(const char* name, void (*body)(Device&)) : name(name), with_device(body), next(last_scenario) {
  last_scenario = this;
}

Scenario::Scenario(const char* name, void (*body)()) : name(name), alone(body), next(last_scenario) {
  last_scenario = this;
}

void use(int value) { last_used = value; }

int status_of(pid_t child) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

int main(int argc, char** argv) {
  CrashWitness::install();
  alignas(int) char stack[4 * kBytes];
  choose_host_memory(argc > 2 ? argv[2] : "heap", stack, sizeof stack);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Scenario* scenario = last_scenario; scenario && argc > 1; scenario = scenario->next) {
    if (std::strcmp(scenario->name, argv[1]) != 0) continue;
    run(*scenario);
    return 0;
  }
  std::fputs("usage: scenarios NAME [MEMORY_KIND]\n", stderr);
  return 2;
}
