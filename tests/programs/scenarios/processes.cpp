// Forks, execs and the ways in which a process ends.
#include "support/scenario.h"
#include "support/workout.h"

namespace {

template <typename Body>
pid_t start_child(Body body) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child > 0) return child;
  body();
  _exit(0);
}

// Made before main, so its destructor runs after the exit handlers of the loader and of clsan.
struct LateUser {
  const Device* cl = nullptr;
  cl_mem buffer = nullptr;
  int* mapped = nullptr;

  ~LateUser() {
    if (!cl) return;
    CHECK(all_equal(mapped, 1));
    cl->start_unmap(buffer, mapped);
    work_correctly(*cl);
    CHECK_CL(clReleaseMemObject(buffer));
  }
} late_user;

}  // namespace

SCENARIO(child_stores_to_a_map_privately) {
  cl_mem buffer = cl.buffer(1, 16 * kBytes);
  int* mapped = cl.map(buffer, kReadWrite, {.bytes = 16 * kBytes});
  CHECK(status_of(start_child([&] {
          CHECK(all_equal(mapped, 1, 16 * kCount));
          set_all(mapped, 2);
        })) == 0);
  CHECK(all_equal(mapped, 1));
  cl.start_unmap(buffer, mapped);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(child_stores_to_host_storage_privately) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  cl.start_copy(buffer, cl.buffer(0));
  CHECK(status_of(start_child([&] {
          CHECK(all_equal(host, 1));
          set_all(host, 2);
          std::free(host);
        })) == 0);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(child_keeps_its_copy_while_the_parent_goes_on) {
  int* host = heap_ints(1);
  cl_mem buffer = cl.buffer_over(host);
  int done[2];
  CHECK(pipe(done) == 0);
  const pid_t child = start_child([&] {
    char byte = 0;
    CHECK(read(done[0], &byte, 1) == 1 && all_equal(host, 1));
  });
  cl.start_fill(buffer, 2);
  CHECK(cl.holds(buffer, 2) && write(done[1], "x", 1) == 1 && status_of(child) == 0);
}

SCENARIO(child_of_a_parent_with_pending_transfers) {
  int* results = heap_ints(5);
  int* frame = heap_ints(6);
  Gate gate(cl);
  cl.start_read(cl.buffer(1), results, {.after = gate});
  cl.start_write(cl.buffer(0), frame);
  CHECK(status_of(start_child([&] {
          CHECK(all_equal(results, 5));
          set_all(results, 7);
          set_all(frame, 7);
        })) == 0);
  gate.open();
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(forks_while_another_thread_works) {
  const Thread worker([&] {
    for (int round = 0; round < 20; ++round) work_correctly(cl);
  });
  for (int round = 0; round < 10; ++round) CHECK(status_of(start_child([] { std::free(heap_ints(0)); })) == 0);
}

SCENARIO(shell_command_runs_beside_a_pending_read) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  const int status = std::system("exit 4");
  cl.finish();
  CHECK(WEXITSTATUS(status) == 4 && all_equal(results, 1));
}

SCENARIO(child_does_not_inherit_the_parents_verdict) {
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  CHECK(status_of(start_child([] {})) == 0);
}

SCENARIO(exec_with_guards_and_stepping, no_summary) {
  int total = 0;
  cl.start_read(cl.buffer(1), heap_ints(0));
  cl.start_read(cl.buffer(1), &total, {.bytes = sizeof total});
  CHECK(execl("/proc/self/exe", "scenarios", "correct_work", nullptr) == 0);
}

SCENARIO(underscore_exit_after_a_finding, no_summary) {
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  _exit(0);
}

SCENARIO(exit_with_transfers_pending) {
  cl.start_write(cl.buffer(0), heap_ints(1));
  cl.start_fill(cl.buffer_over(heap_ints(0)), 1);
  cl.dawdle();
  std::exit(0);
}

SCENARIO(exit_on_another_thread) {
  on_another_thread([&] {
    work_correctly(cl);
    std::exit(0);
  });
}

SCENARIO(opencl_in_a_static_destructor) {
  late_user.cl = new Device(cl);
  late_user.buffer = cl.buffer(1);
  late_user.mapped = cl.map(late_user.buffer, CL_MAP_READ);
}

SCENARIO(all_file_descriptors_are_closed, pocl_only) {
  work_correctly(cl);
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  int files[16];
  for (int& file : files) file = scratch_file();
  work_correctly(cl);
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  for (const int file : files) CHECK(lseek(file, 0, SEEK_END) == 0);
}

SCENARIO(correct_work) { work_correctly(cl); }

SCENARIO(one_error) {
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  std::puts("went on");
}

SCENARIO(one_error_in_a_call) {
  cl_mem buffer = cl.buffer(1);
  cl.map(buffer, CL_MAP_WRITE);
  cl.start_fill(buffer, 2);  // error: command-on-mapped
  std::puts("went on");
}

SCENARIO(one_warning) {
  cl.read(cl.blank_buffer(), heap_ints(0));  // warning: uninitialized-read
  std::puts("went on");
}

SCENARIO(one_error_then_failure, driven) {
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  std::exit(9);
}

SCENARIO(one_of_each_kind_of_watching) {
  work_correctly(cl);
  use(stale_map(cl)[kMiddle]);  // error: use-after-unmap
  int* results = heap_ints(0);
  int* frame = heap_ints(1);
  cl.start_read(cl.buffer(1), results);
  cl.start_write(cl.buffer(0), frame);
  use(results[kMiddle]);  // error: read-not-ready
  frame[kMiddle] = 2;     // error: write-source-modified
  cl.finish();
  CHECK(all_equal(results, 1));
  std::free(results);
  std::free(frame);
}

SCENARIO(exec_of_a_wrong_program, driven) {
  work_correctly(cl);
  CHECK(execl("/proc/self/exe", "scenarios", "one_error", nullptr) == 0);
}
