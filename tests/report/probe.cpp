#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>

#include "arch/machine.h"
#include "report/stacks.h"
#include "report/symbolizer.h"

namespace {

using namespace clsan::report;

RawStack fault;
StackId fault_stack = 0;

// Interns on another thread while the interrupted one waits, as the library does.
void on_fault(int, siginfo_t* info, void* context) {
  capture_interrupted_stack(fault, clsan::arch::program_counter(*static_cast<ucontext_t*>(context)));
  std::thread([] { fault_stack = intern(fault); }).join();
  mprotect(info->si_addr, 1, PROT_READ);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

StackId probe_capture() { return capture_stack(); }

void* probe_guarded_page() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  return mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

StackId probe_fault_stack() { return fault_stack; }

// "function file:line" for each frame, with a star before the site.
const char* probe_describe(StackId stack) {
  static Symbolizer symbolizer;
  static std::string text;
  text.clear();
  for (const Frame& frame : symbolizer.frames_of(stack)) {
    text.append(frame.site ? "*" : "").append(frame.function).append(" ").append(base_name(frame.file));
    text.append(":").append(std::to_string(frame.line)).append("\n");
  }
  return text.c_str();
}
}
#pragma GCC visibility pop
