// Programs with their own ideas about SIGSEGV and SIGTRAP.
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>

#include "support/scenario.h"
#include "support/workout.h"

namespace {

int* own_page;
volatile std::sig_atomic_t own_signals;
sigjmp_buf recovery;

void open_own_page(int, siginfo_t* fault, void*) {
  if (fault->si_addr != own_page) _exit(3);
  mprotect(own_page, kPage, PROT_READ | PROT_WRITE);
  own_signals = own_signals + 1;
}

void count_signal(int) { own_signals = own_signals + 1; }

void install_own_handler(int flags = 0) {
  own_page = page_ints(0, kPage);
  struct sigaction action = {};
  action.sa_sigaction = open_own_page;
  action.sa_flags = SA_SIGINFO | flags;
  CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
}

void take_own_fault() {
  const int before = own_signals;
  CHECK(mprotect(own_page, kPage, PROT_NONE) == 0);
  *own_page = 1;
  CHECK(own_signals == before + 1);
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  CHECK(pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
}

int recurse(int depth) {
  volatile char frame[1024] = {};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

}  // namespace

SCENARIO_WITHOUT_DEVICE(handler_installed_before_opencl) {
  install_own_handler();
  const Device cl;
  work_correctly(cl);
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  take_own_fault();
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
}

SCENARIO(handler_installed_over_live_guards) {
  int* stale = stale_map(cl);
  install_own_handler();
  take_own_fault();
  use(stale[kMiddle]);  // error: use-after-unmap
  take_own_fault();
  work_correctly(cl);
}

SCENARIO(handler_installed_with_signal_jumps_out) {
  int* stale = stale_map(cl);
  int* forbidden = page_ints(0, kPage);
  CHECK(mprotect(forbidden, kPage, PROT_NONE) == 0);
  std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
  if (sigsetjmp(recovery, 1) == 0) {
    use(*forbidden);
    CHECK(false);
  }
  CHECK(sigsetjmp(recovery, 1) == 0);
  use(stale[kMiddle]);  // error: use-after-unmap
}

SCENARIO(handler_reset_to_default) {
  int* stale = stale_map(cl);
  std::signal(SIGSEGV, SIG_DFL);
  use(stale[kMiddle]);  // error: use-after-unmap
}

SCENARIO(sigaction_returns_the_programs_own_handler) {
  install_own_handler();
  work_correctly(cl);
  struct sigaction current = {};
  CHECK(sigaction(SIGSEGV, nullptr, &current) == 0 && current.sa_sigaction == open_own_page);
}

SCENARIO(handler_on_its_own_stack_catches_an_overflow) {
  work_correctly(cl);
  const stack_t spare = {.ss_sp = page_ints(0), .ss_size = kBytes};
  CHECK(sigaltstack(&spare, nullptr) == 0);
  struct sigaction action = {};
  action.sa_handler = [](int) { siglongjmp(recovery, 1); };
  action.sa_flags = SA_ONSTACK;
  CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
  if (sigsetjmp(recovery, 1) == 0) {
    use(recurse(0));
    CHECK(false);
  }
  work_correctly(cl);
}

SCENARIO(own_sigtrap_handler_gets_only_its_own_signals, stepping) {
  std::signal(SIGTRAP, count_signal);
  int total = 0;
  cl.start_read(cl.buffer(1), &total, {.bytes = sizeof total});
  std::raise(SIGTRAP);
  use(total);  // error: read-not-ready
  cl.finish();
  CHECK(own_signals == 1);
}

SCENARIO(correct_thread_blocks_all_signals) {
  on_another_thread([&] {
    block_all_signals();
    work_correctly(cl);
  });
}

SCENARIO(wrong_thread_blocks_all_signals) {
  int* stale = stale_map(cl);
  on_another_thread([&] {
    block_all_signals();
    use(stale[kMiddle]);  // error: use-after-unmap
  });
}

SCENARIO_WITHOUT_DEVICE(legal_store_to_storage_with_signals_blocked) {
  block_all_signals();
  const Device cl;
  int* host = heap_ints(0);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 1);
  cl.finish();
  on_another_thread([&] { set_all(host, 2); });
  cl.write(buffer, host);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(null_pointer_crash, dies_of_SIGSEGV) {
  work_correctly(cl);
  const int* volatile nothing = nullptr;
  use(*nothing);
}

SCENARIO(crash_right_after_a_finding, dies_of_SIGSEGV) {
  int* forbidden = page_ints(0, kPage);
  CHECK(mprotect(forbidden, kPage, PROT_NONE) == 0);
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  use(*forbidden);
}

SCENARIO(killed_right_after_a_finding, dies_of_SIGKILL) {
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  std::raise(SIGKILL);
}

SCENARIO(sigsegv_sent_by_hand, dies_of_SIGSEGV) {
  std::signal(SIGSEGV, SIG_DFL);
  work_correctly(cl);
  std::raise(SIGSEGV);
}

SCENARIO(one_shot_handler_returns_into_the_crash, dies_of_SIGSEGV) {
  install_own_handler(SA_RESETHAND);
  work_correctly(cl);
  take_own_fault();
  take_own_fault();
}
