#include "watch/stepper.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>
#include <utility>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "watch/areas.h"
#include "watch/known_code.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

struct Turn {
  enum class State : std::uint8_t {
    over,
    leaving,  // the OpenCL call
    stepping,
    running,  // a function at full speed
  };

  State state;
  bool ran_out;
  std::uint32_t steps_left;
  std::uintptr_t last_pc;
  std::uintptr_t callee;  // that system code is calling
  // Contexts of this thread that will trap. A signal handler can interrupt one and start another.
  std::uint32_t trapping;
  arch::ProvenPages proven;
};
using State = Turn::State;

thread_local constinit Turn turn{};
std::atomic<void (*)(const Step&)> look_at;
constinit std::atomic<std::uint64_t> step_count;
constinit std::atomic<std::uint64_t> sampled_gaps;
constinit std::atomic<std::uint64_t> other_gaps;

// The other ways into clsan are hooks, which are known functions.
bool is_opencl_call(std::uintptr_t pc) { return is_own_code(pc) && function_at(pc) == Function::unknown; }

// Looking costs more than a short turn, and no debugger attaches and lets the program go on within a millisecond.
bool has_tracer() {
  static constinit std::atomic<std::int64_t> untraced_at = -1;
  // The program may have a clock_gettime of its own.
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  const std::int64_t millisecond = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (untraced_at == millisecond) return false;
  if (is_traced()) return true;
  untraced_at = millisecond;
  return false;
}

// The function may have blocked the signal, or replaced its handler.
bool may_resume() {
  if (turn.state != State::running) return false;
  const bool resumes = can_take_traps();
  turn.state = resumes ? State::stepping : State::over;
  turn.trapping += resumes;
  if (!resumes) note_gap(Budget::unsteppable);
  return resumes;
}

void end_turn(ucontext_t& context) {
  arch::stop_stepping(context);
  --turn.trapping;
  turn.state = State::over;
}

void cut_turn(ucontext_t& context, Budget why) {
  note_gap(why);
  end_turn(context);
}

// The handler may run the instruction itself, which can then use errno. One that faults is left to the thread.
template <class Run>
bool run_instruction(int& saved_errno, Run run) {
  bool has_run = false;
  errno = saved_errno;
  survive_faults([&] { has_run = run(); });
  saved_errno = errno;
  return has_run;
}

void look(const ucontext_t& context, Range bytes, bool store, bool is_exact) {
  if (!bytes.empty())
    look_at.load()({bytes, store, is_exact, arch::program_counter(context), arch::stack_pointer(context)});
}

void look_at_arguments(const ucontext_t& context, Function function) {
  const std::size_t size = function == Function::reads_string ? 1 : arch::argument(context, 2);
  const bool stores = function == Function::copies || function == Function::fills;
  if (function == Function::copies || function == Function::compares)
    look(context, Range::of(arch::argument(context, 1), size), false, true);
  look(context, Range::of(arch::argument(context, 0), size), stores, true);
}

void run_function(ucontext_t& context, Function function) {
  if (function == Function::exits) return end_turn(context);
  if (function == Function::unsteppable) return cut_turn(context, Budget::unsteppable);
  if (function < Function::opaque) look_at_arguments(context, function);
  if (!survive_faults([&] { arch::run_to_return(context, may_resume); })) return cut_turn(context, Budget::unsteppable);
  --turn.trapping;
  turn.state = State::running;
  turn.proven = {};
}

// False if the turn has ended before it.
bool look_at_instruction(ucontext_t& context) {
  const std::uintptr_t pc = arch::program_counter(context);
  arch::Instruction instruction;
  if (!survive_faults([&] { instruction = arch::next_instruction(context); }) || !instruction.may_step) {
    cut_turn(context, Budget::unsteppable);
    return false;
  }

  // The way there would take two more traps.
  if (is_opencl_call(instruction.imported)) {
    end_turn(context);
    return false;
  }

  // An instruction that repeats traps after each round, and has been judged as a whole.
  const bool is_new = std::exchange(turn.last_pc, pc) != pc;
  const bool is_system = is_system_code(pc);
  if (instruction.is_system_call) turn.proven = {};
  if (is_system) turn.callee = instruction.callee;
  for (const arch::MemoryAccess& access : instruction.accesses) {
    // The loads of system code go past what they were asked for, and its stores do not.
    if (is_new && (access.store || !is_system)) look(context, access.bytes, access.store, false);
  }
  return true;
}

// True if the next instruction is to be stepped. Otherwise the trap has been dealt with.
bool begin_step(ucontext_t& context) {
  step_count.fetch_add(1, std::memory_order_relaxed);
  const std::uintptr_t pc = arch::program_counter(context);
  if (turn.state == State::leaving && !is_own_code(pc)) {
    turn.state = State::stepping;
    survive_faults([&] { arch::prove_by_return(context, turn.proven); });
  }

  const bool is_callee = std::exchange(turn.callee, 0) == pc;
  const Function function = function_at(pc);
  if (turn.state == State::leaving) return true;
  if (turn.state != State::stepping || is_opencl_call(pc)) {
    end_turn(context);
  } else if (turn.steps_left-- == 0) {
    turn.ran_out = true;
    cut_turn(context, Budget::steps);
  } else if (function != Function::unknown || is_callee) {
    run_function(context, function == Function::unknown ? Function::opaque : function);
  } else {
    return look_at_instruction(context);
  }
  return false;
}

}  // namespace

void set_step_handler(void (*look)(const Step&)) { look_at = look; }

const char* stepping_problem() {
  if (is_own_code(getauxval(AT_ENTRY))) return "clsan is linked into the program";
  if (has_tracer()) return "a debugger or tracer is attached, and would stop at each step";
  if (step_count > 0 || !can_take_traps()) return nullptr;
  // A turn that is over ends at its first trap.
  turn.state = State::over;
  ++turn.trapping;
  arch::start_stepping();
  if (step_count > 0) return nullptr;
  --turn.trapping;
  return "the program runs in an emulator that cannot step, such as Valgrind";
}

bool prepare_turn(std::uint32_t steps) {
  if (!can_take_traps()) {
    note_gap(Budget::unsteppable);
    return false;
  }
  // An exception or a jump has left the last one.
  if (turn.state != State::over) note_gap(Budget::unsteppable);
  turn = {.state = State::leaving, .steps_left = steps, .trapping = turn.trapping + 1};
  return true;
}

void skip_turn(bool by_sampling) { (by_sampling ? sampled_gaps : other_gaps).fetch_add(1, std::memory_order_relaxed); }

void note_gap(Budget why) {
  exceeded(why);
  skip_turn(false);
}

bool turn_ran_out() { return std::exchange(turn.ran_out, false); }

std::uint64_t steps_taken() { return step_count.load(std::memory_order_relaxed); }

std::uint64_t gaps() { return sampled_gaps + other_gaps; }

std::uint64_t gaps_but_for_sampling() { return other_gaps; }

bool take_step(const siginfo_t& info, ucontext_t& context, int& saved_errno) {
  if (turn.trapping == 0 || !arch::is_step(info, context)) return false;
  // The program's signals wait while this handler runs.
  constexpr int kMostEmulated = 256;
  const std::uintptr_t trapped_sp = arch::stack_pointer(context);
  for (int count = 0; begin_step(context); ++count) {
    const auto emulate = [&] { return arch::emulate(context, trapped_sp, turn.proven); };
    if (count < kMostEmulated && run_instruction(saved_errno, emulate)) continue;
    if (!run_instruction(saved_errno, [&] { return arch::step(context); })) cut_turn(context, Budget::unsteppable);
    break;
  }
  return true;
}

void cancel_turn() { turn.state = State::over; }

void forget_proven_pages() { turn.proven = {}; }

}  // namespace clsan::watch
