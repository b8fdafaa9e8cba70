// The hooks run where little is allowed, and the watcher leaves the program its share of every resource.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>

#include "support/host_memory.h"
#include "support/scenario.h"

namespace {

// Interrupts this thread, which is nearly always inside the allocator, until `handler` says that it is done.
void interrupt_the_allocator(void (*handler)(int), const volatile sig_atomic_t& done) {
  std::signal(SIGUSR1, handler);
  const pthread_t target = pthread_self();
  const Thread interrupter([&] {
    while (!done) {
      pthread_kill(target, SIGUSR1);
      usleep(200);
    }
  });
  while (!done) malloc_trim(0);
}

size_t number_in(const char* path, const char* format) {
  std::FILE* file = std::fopen(path, "r");
  size_t number = 0;
  char line[256];
  while (std::fgets(line, sizeof line, file) && std::sscanf(line, format, &number) != 1) {
  }
  std::fclose(file);
  return number;
}

size_t thread_count() { return number_in("/proc/self/status", "Threads: %zu"); }

void leave_address_space(size_t bytes) {
  const rlimit limit{number_in("/proc/self/status", "VmSize: %zu") * 1024 + bytes, RLIM_INFINITY};
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

}  // namespace

SCENARIO(signal_handler_saves_a_map_from_inside_the_allocator) {
  static int* const mapped = cl.map(cl.buffer(1), CL_MAP_READ);
  static const int file = scratch_file();
  static volatile sig_atomic_t saves;
  static volatile sig_atomic_t done;
  const auto save = [](int) {
    CHECK(write(file, mapped, kPage) == kPage);
    saves = saves + 1;
    done = saves >= 50;
  };
  interrupt_the_allocator(save, done);
}

SCENARIO(signal_handler_ends_the_process_from_inside_the_allocator) {
  cl.finish();
  static const volatile sig_atomic_t never = 0;
  interrupt_the_allocator([](int) { _exit(0); }, never);
}

SCENARIO(hooks_keep_the_message_of_dlerror) {
  cl.finish();
  CHECK(!dlopen("libthat-is-not-there.so", RTLD_NOW));
  char byte = 0;
  CHECK(pread(open("/dev/zero", O_RDONLY), &byte, 1, 0) == 1);
  std::free(memalign(64, 1000));
  CHECK(dlerror() != nullptr);
}

SCENARIO(watching_starts_no_thread, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  CHECK(cl.holds(buffer, 1));
  const size_t before = thread_count();
  int* mapped = cl.map(buffer, CL_MAP_READ);
  cl.start_unmap(buffer, mapped);
  use(mapped[0]);  // error: use-after-unmap
  CHECK(thread_count() == before);
}

SCENARIO(views_leave_most_of_a_limited_address_space) {
  constexpr size_t kSize = 8 << 20;
  cl_mem buffer = cl.buffer(1, kSize);
  CHECK(cl.holds(buffer, 1));
  leave_address_space(size_t{1} << 30);
  for (size_t round = 0; round < 200; ++round) {
    cl.start_unmap(buffer, cl.map(buffer, CL_MAP_READ, {.bytes = kSize - round * kPage}));
  }
  int* const mapped = cl.map(buffer, CL_MAP_READ);  // at a new call site, since the loop's is sampled by now
  cl.start_unmap(buffer, mapped);
  cl.finish();
  void* const own = std::malloc(size_t{1} << 29);
  CHECK(own != nullptr);
  std::free(own);
  use(mapped[0]);  // error: use-after-unmap
}

SCENARIO(objects_are_released_when_no_memory_is_left, pocl_only) {
  cl_mem buffers[100];
  for (cl_mem& buffer : buffers) buffer = cl.blank_buffer(kPage);
  leave_address_space(0);
  struct Link {
    Link* next;
  }* taken = nullptr;
  while (auto* const link = static_cast<Link*>(std::malloc(sizeof(Link)))) {
    link->next = taken;
    taken = link;
  }
  for (cl_mem buffer : buffers) CHECK_CL(clReleaseMemObject(buffer));
  const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
  CHECK(setrlimit(RLIMIT_AS, &none) == 0);
}

SCENARIO(small_reads_of_many_threads_leave_files_to_open) {
  const rlimit few{128, 128};
  CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
  cl_mem buffer = cl.buffer(1);
  const auto nest = [&](const auto& self, int depth) -> void {
    int results[8];
    cl.start_read(buffer, results, {.bytes = sizeof results});
    cl.finish();
    if (depth > 0) return on_another_thread([&] { self(self, depth - 1); });
    for (int file = 0; file < 64; ++file) CHECK(open("/dev/null", O_RDONLY) >= 0);
  };
  nest(nest, 100);
}
