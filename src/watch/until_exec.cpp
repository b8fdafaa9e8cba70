#include "watch/until_exec.h"

#include <cerrno>
#include <utility>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "watch/known_code.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

// The child has one thread.
struct Child {
  void (*work)();
  int file;
  bool is_stepped;
  bool has_left_clsan;
  unsigned steps_left;
  std::uintptr_t callee;  // that the dynamic linker is calling
  arch::ProvenPages proven;
};
constinit Child child{};

bool do_work() {
  const auto work = std::exchange(child.work, nullptr);
  if (work) run_aside([&] { work(); });
  return work != nullptr;
}

enum class Next { work, trap, instruction };

// Can fault.
Next go_on(ucontext_t& context, std::uintptr_t trapped_sp) {
  const std::uintptr_t pc = arch::program_counter(context);
  const bool is_callee = std::exchange(child.callee, 0) == pc;
  child.has_left_clsan |= !is_own_code(pc);
  if (!child.work || child.steps_left-- == 0 || (child.has_left_clsan && is_own_code(pc))) return Next::work;
  const Function function = function_at(pc);
  // A jump out of a function that runs at full speed would end the stepping unseen.
  if (function == Function::unsteppable) return Next::work;

  const auto is_file = [&](std::size_t index) {
    return static_cast<int>(arch::argument(context, index)) == child.file;
  };
  if (is_callee || (function == Function::leads_to_exec && !is_file(0) && !is_file(1))) {
    arch::run_to_return(context, [] { return child.is_stepped; });
    child.proven = {};
    return Next::trap;
  }
  const arch::Instruction instruction = arch::next_instruction(context);
  if (!instruction.may_step || instruction.is_system_call) return Next::work;
  if (is_linker_code(pc)) child.callee = instruction.callee;
  if (arch::emulate(context, trapped_sp, child.proven)) return Next::instruction;
  return arch::step(context) ? Next::trap : Next::work;
}

}  // namespace

void put_off_until_exec(void (*work)(), int file) {
  constexpr unsigned kMostSteps = 1024;
  if (!can_take_traps()) return work();
  child = {.work = work, .file = file, .is_stepped = true, .steps_left = kMostSteps};
  arch::start_stepping();
}

bool resolve_before_exec(const siginfo_t& info, ucontext_t& context, int& saved_errno) {
  if (!child.is_stepped) return false;
  if (info.si_signo == SIGSEGV) return do_work() && info.si_code == SEGV_ACCERR;
  if (!arch::is_step(info, context)) return false;
  const std::uintptr_t trapped_sp = arch::stack_pointer(context);
  Next next = Next::instruction;
  while (next == Next::instruction && survive_faults([&] { next = go_on(context, trapped_sp); })) {
  }
  // Nothing but the program's instructions has used it.
  saved_errno = errno;
  if (next == Next::trap) return true;
  child.is_stepped = false;
  arch::stop_stepping(context);
  do_work();
  return true;
}

}  // namespace clsan::watch
