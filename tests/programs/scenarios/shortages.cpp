// Out of a resource, clsan watches less and leaves the program alone.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>

#include "support/scenario.h"
#include "support/workout.h"

namespace {

// Makes one system call fail, in this thread and those that it starts.
void deny(unsigned call, unsigned error) {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program = {sizeof filter / sizeof filter[0], filter};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "seccomp filters");
}

// Splits a reservation into memory areas until the kernel refuses, then gives `spare` of them back.
void use_up_memory_areas(size_t spare) {
  constexpr size_t kPages = 200'000;
  char* pages = static_cast<char*>(mmap(nullptr, kPages * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  size_t page = 0;
  while (page < kPages && mprotect(pages + page * kPage, kPage, PROT_READ) == 0) page += 2;
  require(page < kPages, "a limit on memory areas within reach");
  CHECK(munmap(pages, spare * kPage) == 0);
}

void read_many_at_once(const Device& cl, size_t count) {
  constexpr size_t kEach = 10 * kPage;
  cl_mem buffer = cl.buffer(1);
  char* results = reinterpret_cast<char*>(page_ints(0, count * (kEach + kPage)));
  for (size_t i = 0; i < count; ++i) cl.start_read(buffer, results + i * (kEach + kPage), {.bytes = kEach});
  cl.finish();
  for (size_t i = 0; i < count; ++i) {
    CHECK(all_equal(reinterpret_cast<int*>(results + i * (kEach + kPage)), 1, kEach / sizeof(int)));
  }
}

}  // namespace

SCENARIO_WITHOUT_DEVICE(kernel_without_mremap) {
  deny(SYS_mremap, EINVAL);
  const Device cl;
  work_correctly(cl);
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
}

SCENARIO_WITHOUT_DEVICE(kernel_without_perf_events) {
  deny(SYS_perf_event_open, EPERM);
  const Device cl;
  work_correctly(cl);
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  use(results[0]);  // error: read-not-ready
  cl.finish();
}

SCENARIO_WITHOUT_DEVICE(kernel_without_memfd_create) {
  deny(SYS_memfd_create, ENOSYS);
  work_correctly(Device());
}

SCENARIO(mremap_is_denied_half_way) {
  work_correctly(cl);
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  deny(SYS_mremap, ENOMEM);
  cl.finish();
  CHECK(all_equal(results, 1));
  work_correctly(cl);
}

SCENARIO(no_file_descriptors_left, pocl_only) {
  work_correctly(cl);
  const rlimit few = {3, 3};
  CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
  on_another_thread([&] { work_correctly(cl); });
}

SCENARIO(program_has_used_up_the_memory_areas) {
  work_correctly(cl);
  use_up_memory_areas(60);
  read_many_at_once(cl, 100);
  work_correctly(cl);
}

SCENARIO(many_guards_at_once) {
  cl_mem buffer = cl.buffer(2);
  int* maps[40];
  for (int*& mapped : maps) mapped = cl.start_map(buffer, CL_MAP_READ);
  read_many_at_once(cl, 40);
  for (int* mapped : maps) CHECK(all_equal(mapped, 2));
  for (int* mapped : maps) cl.start_unmap(buffer, mapped);
  work_correctly(cl);
}
