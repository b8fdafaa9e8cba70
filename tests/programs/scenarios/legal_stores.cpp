// Stores to a host pointer that an in-place write publishes, made in ways that no guard would survive.
#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>

#include "support/host_memory.h"
#include "support/scenario.h"

namespace {

// With results in it that the host has not asked for.
cl_mem used_buffer_over(const Device& cl, int* host) {
  cl_mem buffer = cl.buffer_over(host);
  cl.start_fill(buffer, 2);
  cl.finish();
  return buffer;
}

int file_of(int value, size_t bytes) {
  const int file = scratch_file();
  CHECK(write(file, heap_ints(value), bytes) == static_cast<ssize_t>(bytes) && lseek(file, 0, SEEK_SET) == 0);
  return file;
}

}  // namespace

SCENARIO(raw_system_call_refills_a_host_pointer, unshared) {
  int* host = host_ints(cl, 1);
  cl_mem buffer = used_buffer_over(cl, host);
  CHECK(syscall(SYS_read, file_of(3, kBytes), host, kBytes) == kBytes);
  CHECK(all_equal(host, 3));
  cl.write(buffer, host);
  CHECK(cl.holds(buffer, 3));
}

SCENARIO(raw_system_call_refills_a_host_pointer_that_is_not_published) {
  int* host = heap_ints(1);
  cl_mem buffer = used_buffer_over(cl, host);
  CHECK(syscall(SYS_read, file_of(3, kBytes), host, kBytes) == kBytes);
  cl.start_copy(buffer, cl.blank_buffer());  // warning: host-ptr-unmapped-write
}

SCENARIO(host_pointer_is_refilled_with_every_signal_blocked_by_a_raw_call) {
  int* host = heap_ints(1);
  cl_mem buffer = used_buffer_over(cl, host);
  const unsigned long all = ~0UL;
  unsigned long old = 0;
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &old, sizeof all) == 0);
  set_all(host, 3);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, nullptr, sizeof old) == 0);
  cl.write(buffer, host);
  CHECK(cl.holds(buffer, 3));
}

SCENARIO(large_map_is_uploaded_with_every_signal_blocked_by_a_raw_call) {
  constexpr size_t kSize = 4 * kBytes;
  cl_mem staging = cl.buffer(1, kSize);
  cl_mem result = cl.blank_buffer();
  const unsigned long all = ~0UL;
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all) == 0);
  int* mapped = cl.map(staging, kReadWrite, {.bytes = kSize});
  cl.start_write(result, mapped + 1);
  cl.start_unmap(staging, mapped);
  CHECK(cl.holds(result, 1));
}

SCENARIO(host_pointer_is_refilled_by_another_thread_and_checked_by_this_one) {
  int* host = heap_ints(1);
  cl_mem buffer = used_buffer_over(cl, host);
  on_another_thread([&] { set_all(host, 3); });
  CHECK(all_equal(host, 3));
  cl.write(buffer, host);
}

SCENARIO(destination_is_locked_in_memory_while_its_read_is_pending) {
  int* results = page_ints(0);
  cl.start_read(cl.buffer(1), results);
  CHECK(mlock(results, kPage) == 0);
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(short_read_ends_before_a_pending_source) {
  int* array = page_ints(1);
  cl.start_write(cl.blank_buffer(), array + kMiddle, {.bytes = kHalf});
  CHECK(read(file_of(3, kHalf), array, kBytes) == kHalf);
  cl.finish();
}

SCENARIO(short_read_ends_inside_a_pending_source) {
  int* array = page_ints(1);
  cl.start_write(cl.blank_buffer(), array + kMiddle, {.bytes = kHalf});
  CHECK(read(file_of(3, kHalf + 4), array, kBytes) == kHalf + 4);  // error: write-source-modified
  cl.finish();
}
