// Small results, which are watched by stepping, and all that a program may do while it is stepped.
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <initializer_list>

#include "support/scenario.h"

namespace {

struct Job {
  char name[12] = "job";
  int results[20] = {};
  long rounds = 0;
};

// Keeps the compiler from replacing a call of libc's.
volatile size_t sixteen = 16;
volatile int signals;

void start_job(const Device& cl, Job& job) { cl.start_read(cl.buffer(1), job.results, {.bytes = sizeof job.results}); }

// Whatever `body` does, it runs as without clsan.
template <class Body>
void while_stepped(const Device& cl, Body body) {
  Job job;
  start_job(cl, job);
  body();
  cl.finish();
  CHECK(all_equal(job.results, 1, 20));
}

// PoCL runs the callback inside the call.
void leave_a_call_by_an_exception(const Device& cl) {
  const char* source = "kernel void nothing() {}";
  cl_program program = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  const auto give_up = [](cl_program, void*) { throw 7; };
  try {
    clBuildProgram(program, 0, nullptr, nullptr, give_up, nullptr);
    CHECK(false);
  } catch (int thrown) {
    CHECK(thrown == 7);
  }
}

void count_signal(int) { signals = signals + 1; }

void change_mask(int how, sigset_t set) { CHECK(syscall(SYS_rt_sigprocmask, how, &set, nullptr, _NSIG / 8) == 0); }

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

}  // namespace

SCENARIO(any_byte_of_a_small_read_loaded, anywhere, stepping) {
  int* results = host_ints(cl, 0, 400);
  cl.start_read(cl.buffer(1), results, {.bytes = 400});
  use(reinterpret_cast<char*>(results)[69]);  // error: read-not-ready
  use(results[18]);
  cl.finish();
}

SCENARIO(edge_of_a_larger_read_stored_to, anywhere, stepping) {
  int* results = host_ints(cl, 0) + 1;
  cl.start_read(cl.buffer(1), results, {.bytes = kHalf});
  results[2] = 5;  // error: read-not-ready
  cl.finish();
}

SCENARIO(two_small_reads_loaded, stepping) {
  int first = 0;
  float second = 0;
  cl_mem buffer = cl.buffer(1);
  cl.start_read(buffer, &first, {.bytes = sizeof first});
  cl.start_read(buffer, &second, {.bytes = sizeof second});
  use(first);       // error: read-not-ready
  use(second > 2);  // error: read-not-ready
  cl.finish();
}

SCENARIO(small_read_into_thread_local_loaded, stepping) {
  static thread_local int results[8];
  cl.start_read(cl.buffer(1), results, {.bytes = sizeof results});
  use(results[3]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(small_read_copied, stepping) {
  Job job;
  int copy[4];
  start_job(cl, job);
  std::memcpy(copy, job.results + 3, sixteen);  // error: read-not-ready
  cl.finish();
  use(copy[0]);
}

SCENARIO(small_read_cleared_with_its_neighbour, stepping) {
  Job job;
  start_job(cl, job);
  std::memset(job.name, 0, sixteen);  // error: read-not-ready
  cl.finish();
}

SCENARIO(small_read_compared, stepping) {
  Job job;
  const int expected[4] = {};
  start_job(cl, job);
  use(std::memcmp(expected, job.results + 7, sixteen));  // error: read-not-ready
  cl.finish();
}

SCENARIO(small_read_loaded_after_library_calls, stepping) {
  Job job;
  char text[200];
  start_job(cl, job);
  for (int round = 0; round < 3; ++round) {
    std::snprintf(text, sizeof text, "%d %d %d %d %d %d %d %.1f %zu", 1, 2, 3, 4, 5, 6, 7, 8.5, size_t{sixteen});
    void* volatile block = std::malloc(100'000);
    std::free(block);
    usleep(100);
  }
  use(job.results[9]);  // error: read-not-ready
  cl.finish();
  CHECK(std::strcmp(text, "1 2 3 4 5 6 7 8.5 16") == 0);
}

SCENARIO(small_read_loaded_after_long_work, driven) {
  Job job;
  start_job(cl, job);
  for (int round = 0; round < 1000; ++round) use(round);
  use(job.results[9]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(small_read_loaded_after_a_call_has_thrown, pocl_only) {
  static int total;
  cl.start_read(cl.buffer(1), &total, {.bytes = sizeof total});  // warning: read-not-ready
  leave_a_call_by_an_exception(cl);
  use(total);
  std::exit(0);
}

SCENARIO(small_read_awaited_after_a_call_has_thrown, pocl_only) {
  while_stepped(cl, [&] { leave_a_call_by_an_exception(cl); });
}

SCENARIO(neighbours_of_a_small_read_are_used) {
  Job job;
  char copy[16];
  start_job(cl, job);
  CHECK(std::strlen(job.name) == 3 && std::strchr(job.name, 'b') && std::memcmp(job.name, "job", sixteen / 4) == 0);
  std::memcpy(copy, job.name, sixteen - 4);
  std::memset(&job.rounds, 1, sixteen / 2);
  __builtin_prefetch(job.results);
  // As a compiler may: a whole vector, of which only the name is wanted.
  using Vector [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = char;
  const Vector wide = *reinterpret_cast<volatile Vector*>(job.name);
  cl.finish();
  CHECK(wide[0] == 'j' && copy[2] == 'b');
}

SCENARIO(stepped_thread_blocks_all_signals) {
  while_stepped(cl, [] { change_mask(SIG_BLOCK, all_signals()); });
  while_stepped(cl, [] { change_mask(SIG_UNBLOCK, all_signals()); });
}

SCENARIO(stepped_thread_replaces_the_trap_handler) {
  while_stepped(cl, [] { signal(SIGTRAP, count_signal); });
  // This name has no hook.
  while_stepped(cl, [] { ssignal(SIGTRAP, count_signal); });
  while_stepped(cl, [] {});
  CHECK(signals == 0);
}

SCENARIO(stepped_thread_starts_threads_and_processes) {
  while_stepped(cl, [] { on_another_thread([] { use(1); }); });
  while_stepped(cl, [] {
    const pid_t child = fork();
    if (child == 0) _exit(execl("/bin/true", "true", nullptr));
    CHECK(status_of(child) == 0);
  });
  while_stepped(cl, [] {
    const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) _exit(execl("/bin/true", "true", nullptr));
    CHECK(status_of(child) == 0);
  });
}

SCENARIO(stepped_thread_jumps_and_throws) {
  static std::jmp_buf start;
  while_stepped(cl, [] {
    if (setjmp(start) == 0) std::longjmp(start, 1);
  });
  // Out of a function of libc's that runs at full speed.
  while_stepped(cl, [] {
    int values[] = {3, 2, 1};
    try {
      std::qsort(values, 3, sizeof(int), [](const void*, const void*) -> int { throw 7; });
      CHECK(false);
    } catch (int thrown) {
      CHECK(thrown == 7);
    }
  });
  while_stepped(cl, [] {});
}

SCENARIO(stepped_thread_switches_to_a_small_fibre) {
  static ucontext_t thread;
  static ucontext_t fibre;
  static struct {
    char below[8192];
    alignas(16) char stack[1024];
  } memory;
  getcontext(&fibre);
  fibre.uc_stack = {.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
  fibre.uc_link = &thread;
  makecontext(
      &fibre, [] { use(1); }, 0);
  while_stepped(cl, [] { swapcontext(&thread, &fibre); });
  for (const char byte : memory.below) CHECK(byte == 0);
}

SCENARIO(fibre_in_an_outer_frame_calls_opencl) {
  static ucontext_t thread;
  static ucontext_t fibre;
  static const Device* device;
  static cl_command_queue other;
  device = &cl;
  other = cl.new_queue();
  alignas(16) char stack[512 << 10];
  getcontext(&fibre);
  fibre.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
  fibre.uc_link = &thread;
  makecontext(
      &fibre, [] { device->read(device->buffer(1), heap_ints(0), {.on = other}); }, 0);
  void (*const volatile inner)() = [] { while_stepped(*device, [] { swapcontext(&thread, &fibre); }); };
  inner();
}

SCENARIO(stepped_thread_has_a_small_signal_stack) {
  static char memory[16384];
  const stack_t small{.ss_sp = memory + 12288, .ss_size = 4096};
  if (sigaltstack(&small, nullptr) != 0) return;
  while_stepped(cl, [] { use(1); });
  for (const char byte : memory) CHECK(byte == 0);
}

SCENARIO(stepped_thread_takes_timer_signals) {
  struct sigaction action {};
  action.sa_handler = count_signal;
  action.sa_mask = all_signals();
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  itimerval often{{0, 300}, {0, 300}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while_stepped(cl, [] {
    for (const int before = signals; signals < before + 20;) {
    }
  });
  often = {};
  setitimer(ITIMER_REAL, &often, nullptr);
}

SCENARIO(timer_handler_stays_off_the_signal_stack_of_a_stepped_thread) {
  static char memory[64 << 10];
  static volatile bool was_on_it;
  const stack_t stack{.ss_sp = memory, .ss_size = sizeof memory};
  CHECK(sigaltstack(&stack, nullptr) == 0);
  signal(SIGALRM, [](int number) {
    const char* const frame = static_cast<char*>(__builtin_frame_address(0));
    if (frame >= memory && frame < memory + sizeof memory) was_on_it = true;
    count_signal(number);
  });
  itimerval often{{0, 300}, {0, 300}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while_stepped(cl, [] {
    for (const int before = signals; signals < before + 20;) {
    }
  });
  often = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  CHECK(!was_on_it);
}

#if defined(__x86_64__)
SCENARIO(stepped_thread_reads_its_flags) {
  while_stepped(cl, [] { CHECK((__builtin_ia32_readeflags_u64() & 0x100) == 0); });
}
#endif

SCENARIO(late_piece_of_a_large_host_pointer_is_stale, stepping) {
  int* host = page_ints(0, 16 * kBytes);
  cl_mem buffer = cl.buffer_over(host, 16 * kBytes);
  cl.start_fill(buffer, 2, {.bytes = 16 * kBytes});
  cl.finish();
  use(host[9 * kCount + 3333]);  // error: host-ptr-stale-read
}

SCENARIO(results_in_a_host_pointer_overwritten_by_libc_with_equal_bytes) {
  int* host = page_ints(0, kPage);
  cl.start_fill(cl.buffer_over(host, kPage), 0, {.bytes = kPage});
  cl.finish();
  wmemset(reinterpret_cast<wchar_t*>(host), 0, 16);
  use(host[3]);
}

SCENARIO(results_in_a_host_pointer_overwritten_unseen_and_loaded) {
  int* host = page_ints(0, 16 * kBytes);
  cl_mem buffer = cl.buffer_over(host, 16 * kBytes);
  cl.start_fill(buffer, 2, {.bytes = 16 * kBytes});
  cl.finish();
  on_another_thread([&] { host[9 * kCount + 3333] = 4; });
  use(host[9 * kCount + 3333]);

  cl.start_fill(buffer, 2, {.bytes = 16 * kBytes});
  cl.finish();
  for (int round = 0; round < 5000; ++round) use(round);
  host[7] = 2;
  CHECK_CL(clFlush(cl.queue));
  use(host[7]);
}

SCENARIO(small_host_pointer_changed_under_a_read_map) {
  int* host = heap_ints(1, 256);
  cl_mem buffer = cl.buffer_over(host, 256);
  int* mapped = cl.map(buffer, CL_MAP_READ, {.bytes = 256});  // error: map-read-only-write, says "byte 20 "
  host[5] = 0;
  cl.start_unmap(buffer, mapped);
}

SCENARIO(small_host_pointer_changed_under_a_write_map) {
  int* host = heap_ints(1, 256);
  cl_mem buffer = cl.buffer_over(host, 256);
  int* reading = cl.map(buffer, CL_MAP_READ, {.bytes = 128});
  int* writing = cl.map(buffer, CL_MAP_WRITE, {.offset = 128, .bytes = 128});
  host[40] = 0;
  cl.start_unmap(buffer, writing);
  cl.start_unmap(buffer, reading);
}

static cl_mem padded_host_image(const Device& cl) {
  const cl_image_desc shape{
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 100, .image_height = 64, .image_row_pitch = 512};
  return cl.image(CL_MEM_USE_HOST_PTR, shape, page_ints(1));
}

SCENARIO(packed_rows_copied_into_a_padded_host_pointer) {
  cl_mem image = padded_host_image(cl);
  const MappedImage map =
      cl.map_image(image, CL_MAP_WRITE, {.width = 100, .height = 64});  // warning: map-out-of-bounds
  std::memset(map.start, 9, size_t{400} * 64);
  cl.start_unmap(image, map.start);
}

SCENARIO(whole_extent_of_a_padded_map_is_filled) {
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 128, .image_height = 64};
  for (cl_mem image : {padded_host_image(cl), cl.image(0, shape)}) {
    const MappedImage map = cl.map_image(image, CL_MAP_WRITE, {.width = 100, .height = 64});
    std::memset(map.start, 9, map.pitch.row * 63 + 400);
    cl.start_unmap(image, map.start);
  }
}

[[gnu::noipa]] static int errno_afresh() { return errno; }

SCENARIO(stepped_thread_keeps_its_errno, stepping) {
  cl_mem buffer = cl.buffer(1);
  on_another_thread([&] {
    int count = 0;
    cl.start_read(buffer, &count, {.bytes = sizeof count});
    volatile int& error = errno;
    for (int value = 1; value < 20; ++value) {
      error = value;
      CHECK(errno_afresh() == value);
    }
    cl.finish();
  });
}
