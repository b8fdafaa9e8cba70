// Hot loops, whose call sites are watched only now and then.
#include <sys/mman.h>

#include <cstring>
#include <semaphore>
#include <thread>

#include "support/scenario.h"

namespace {

constexpr int kRounds = 1500;
constexpr size_t kSome = 8 * kPage;

// One round in ten, and only in the second half.
bool is_wrong(int round, int phase) { return round >= kRounds / 2 && round % 10 == phase; }

}  // namespace

SCENARIO(hot_read_is_loaded_early_now_and_then) {
  cl_mem buffer = cl.buffer(1);
  int* results = page_ints(0);
  for (int round = 0; round < kRounds; ++round) {
    cl.start_read(buffer, results, {.bytes = kSome});
    if (is_wrong(round, 3)) use(results[2000]);  // error: read-not-ready
    cl.finish();
  }
}

SCENARIO(hot_scalar_is_loaded_early_now_and_then, stepping) {
  cl_mem buffer = cl.buffer(1);
  int total = 0;
  for (int round = 0; round < kRounds; ++round) {
    cl.start_read(buffer, &total, {.bytes = sizeof total});
    if (is_wrong(round, 7)) use(total);  // error: read-not-ready
    cl.finish();
  }
}

SCENARIO(hot_map_is_used_late_now_and_then) {
  cl_mem buffer = cl.buffer(1);
  for (int round = 0; round < kRounds; ++round) {
    const int* mapped = cl.map(buffer, CL_MAP_READ, {.bytes = kSome});
    cl.start_unmap(buffer, const_cast<int*>(mapped));
    if (is_wrong(round, 0)) use(mapped[5]);  // error: use-after-unmap
  }
}

SCENARIO(last_chunk_of_a_hot_download_is_loaded_early_now_and_then) {
  cl_mem buffer = cl.buffer(1);
  int* results = page_ints(0);
  for (int round = 0; round < 300; ++round) {
    for (size_t at = 0; at < kBytes; at += kBytes / 16)
      cl.start_read(buffer, results + at / sizeof(int), {.offset = at, .bytes = kBytes / 16});
    if (round >= 100 && round % 10 == 9) use(results[kCount - 1]);  // error: read-not-ready
    cl.finish();
  }
}

SCENARIO(scalars_are_loaded_early_after_a_long_inner_loop, stepping) {
  cl_mem buffer = cl.buffer(1);
  int totals[250] = {};
  for (int round = 0; round < 3; ++round) {
    for (int& total : totals) cl.start_read(buffer, &total, {.bytes = sizeof total});
    use(totals[0]);  // error: read-not-ready
    cl.finish();
  }
}

SCENARIO(scalar_stays_pending_over_very_many_calls, driven) {
  cl_mem buffer = cl.buffer(1);
  int total = 0;
  cl.start_read(buffer, &total, {.bytes = sizeof total});
  for (int call = 0; call < 20'000; ++call) clFlush(cl.queue);
  cl.finish();
  cl.start_read(buffer, &total, {.bytes = sizeof total});
  use(total);  // error: read-not-ready
  cl.finish();
}

SCENARIO(pages_of_a_long_backlog_are_guarded_again_after_its_wait) {
  constexpr size_t kPairs = 3000;
  cl_mem buffer = cl.buffer(0);
  int* ints = page_ints(0);
  for (size_t at = 0; at < 2 * kPairs; at += 2) {
    ints[at] = static_cast<int>(at);
    cl.start_write(buffer, &ints[at], {.offset = at * sizeof(int), .bytes = sizeof(int)});
    cl.start_read(buffer, &ints[at + 1], {.offset = at * sizeof(int), .bytes = sizeof(int)});
  }
  cl.finish();
  for (size_t at = 0; at < 2 * kPairs; at += 2) CHECK(ints[at + 1] == static_cast<int>(at));

  cl.start_read(buffer, ints);
  use(ints[2 * kPairs - 1]);  // error: read-not-ready
  cl.finish();
}

SCENARIO(long_backlog_of_small_reads_is_uploaded_with_no_wait) {
  constexpr size_t kReads = 3 * kPage / sizeof(int);
  cl_mem sevens = cl.buffer(7);
  cl_mem target = cl.buffer(0);
  int* ints = page_ints(0);
  for (size_t at = 0; at < kReads; ++at) cl.start_read(sevens, &ints[at], {.bytes = sizeof(int)});
  // Its guard must not stop the reads.
  cl.start_write(target, ints);  // maybe note or warning: driver-hazard
  cl.finish();
  CHECK(all_equal(ints, 7, kReads));
}

SCENARIO(host_pointer_among_a_backlog_of_small_reads_is_overwritten_by_another_thread) {
  cl_mem source = cl.buffer(1);
  cl_command_queue other = cl.new_queue();
  int* ints = page_ints(0);
  int* const wrapped = ints + 128;
  const How all{.bytes = 64 * sizeof(int)};
  std::binary_semaphore may_store(0);
  std::binary_semaphore has_stored(0);
  std::jthread worker([&] {
    may_store.acquire();
    set_all(wrapped, 5, 64);
    has_stored.release();
  });
  for (size_t read = 0; read < 3000; ++read)
    cl.start_read(source, ints + read % 2 * 256, {.on = other, .bytes = sizeof(int)});
  cl_mem buffer = cl.buffer_over(wrapped, all.bytes);
  cl.start_fill(buffer, 1, all);
  cl.finish();
  may_store.release();
  has_stored.acquire();
  CHECK(wrapped[3] == 5);
  cl.write(buffer, wrapped, all);
  cl.finish(other);
}

SCENARIO(last_source_of_each_round_is_changed_beside_a_backlog) {
  cl_mem buffer = cl.buffer(1);
  cl_mem filled = cl.buffer(1);
  cl_command_queue other = cl.new_queue();
  for (int fill = 0; fill < 4200; ++fill) cl.start_fill(filled, fill, {.on = other, .bytes = sizeof fill});
  static int sources[80];
  for (int round = 0; round < 100; ++round) {
    for (const int& source : sources)
      cl.start_write(buffer, &source, {.bytes = sizeof source});  // error: write-source-modified
    if (round % 10 == 9) ++sources[79];
    cl.finish();
  }
  cl.finish(other);
}

SCENARIO(source_is_changed_beside_unsampled_columns) {
  constexpr size_t kColumns = 200;
  constexpr size_t kPitch = kColumns * sizeof(int);
  cl_mem buffer = cl.buffer(1);
  cl_mem other = cl.buffer(1);
  int* source = heap_ints(0);
  for (size_t column = 0; column < 15 * kColumns; ++column) {
    if (column % kColumns == 0) cl.finish();
    const size_t origin[3]{column % kColumns * sizeof(int)};
    const size_t region[3]{sizeof(int), 8, 1};
    CHECK_CL(clEnqueueReadBufferRect(cl.queue, buffer, CL_FALSE, origin, origin, region, kPitch, 0, kPitch, 0,
                                     source + 256, 0, nullptr, nullptr));
  }
  cl.start_write(other, source, {.bytes = 64});  // error: write-source-modified
  std::jthread([&] { ++source[0]; }).join();
  cl.finish();
}

// Each value of `path` gives another stack.
static void read_scalar_and_work(const Device& cl, cl_mem buffer, unsigned path) {  // NOLINT(misc-no-recursion)
  if (path > 1 && path % 2 == 0) return read_scalar_and_work(cl, buffer, path / 2);
  if (path > 1) return read_scalar_and_work(cl, buffer, path / 2);
  int total = 0;
  cl.start_read(buffer, &total, {.bytes = sizeof total});
  for (int work = 0; work < 1000; ++work) use(work);
  cl.finish();
}

SCENARIO(scalar_is_loaded_early_after_many_sites_and_a_batch_of_markers, driven) {
  cl_mem buffer = cl.buffer(1);
  for (unsigned path = 512; path < 512 + 310; ++path) read_scalar_and_work(cl, buffer, path);
  int total = 0;
  cl.start_read(buffer, &total, {.bytes = sizeof total});
  for (int marker = 0; marker < 20; ++marker) clEnqueueMarkerWithWaitList(cl.queue, 0, nullptr, nullptr);
  clFlush(cl.queue);
  use(total);  // error: read-not-ready
  cl.finish();
}

static void run_hot_loop(const Device& cl, bool unmaps_pending_map) {
  cl_mem buffer = cl.buffer(0);
  cl_mem other = cl.buffer(0);
  int* results = page_ints(0);
  for (int round = 0; round < 300; ++round) {
    int* mapped = cl.start_map(buffer, kReadWrite, {.bytes = kSome});
    cl.finish();
    set_all(mapped, round, kSome / sizeof(int));
    cl.start_write(other, mapped, {.bytes = kSome});
    cl.start_unmap(buffer, mapped);
    if (unmaps_pending_map) cl.start_unmap(buffer, cl.start_map(buffer, CL_MAP_READ));
    cl.start_read(other, results, {.bytes = kSome});
    cl.finish();
    CHECK(all_equal(results, round, kSome / sizeof(int)));
  }
}

SCENARIO(hot_loop_is_correct) { run_hot_loop(cl, true); }

SCENARIO(hot_loop_that_awaits_each_map_is_correct) { run_hot_loop(cl, false); }

SCENARIO(child_gets_its_own_copy_of_a_hot_map) {
  cl_mem buffer = cl.buffer(1, 8 * kBytes);
  for (int round = 0; round < 80; ++round) {
    int* mapped = cl.map(buffer, kReadWrite, {.bytes = 8 * kBytes});
    if (round % 20 == 19) {
      const pid_t child = fork();
      if (child == 0) {
        mapped[5] = 2;
        _exit(mapped[5] == 2 && mapped[6] == 1 ? 0 : 1);
      }
      mapped[6] = 3;
      CHECK(status_of(child) == 0);
      CHECK(mapped[5] == 1);
      mapped[6] = 1;
    }
    cl.start_unmap(buffer, mapped);
  }
}

SCENARIO(child_copies_a_hot_map_with_a_closed_page) {
  cl_mem buffer = cl.buffer(1, 8 * kBytes);
  for (int round = 0; round < 80; ++round) {
    int* mapped = cl.map(buffer, kReadWrite, {.bytes = 8 * kBytes});
    if (round == 79) {
      const auto middle = reinterpret_cast<std::uintptr_t>(mapped) + 4 * kBytes;
      void* const page = reinterpret_cast<void*>(middle - middle % getpagesize());
      CHECK(mprotect(page, 1, PROT_NONE) == 0);
      const pid_t child = fork();
      if (child == 0) _exit(++mapped[5]);
      CHECK(status_of(child) == 2);
      CHECK(mapped[5] == 1);
      CHECK(mprotect(page, 1, PROT_READ | PROT_WRITE) == 0);
    }
    cl.start_unmap(buffer, mapped);
  }
}

SCENARIO(children_of_a_mapping_parent_exec_or_wait, no_summary) {
  cl_mem buffer = cl.buffer(1, 8 * kBytes);
  int* mapped = cl.map(buffer, kReadWrite, {.bytes = 8 * kBytes});
  int ends[2];
  CHECK(pipe(ends) == 0);
  pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    _exit(execl("/bin/true", "true", nullptr));
  }
  CHECK(status_of(child) == 0);

  child = fork();
  if (child == 0) {
    execl("/no/such/program", "none", nullptr);
    execlp("no-such-program", "none", nullptr);
    char nothing = 0;
    _exit(read(ends[0], &nothing, 1) == 1 && mapped[5] == 1 ? 0 : 1);
  }
  mapped[5] = 2;
  CHECK(write(ends[1], "x", 1) == 1);
  CHECK(status_of(child) == 0);
  cl.start_unmap(buffer, mapped);
}

SCENARIO(hot_map_backs_another_buffer) {
  cl_mem copy = cl.buffer(0, kSome);
  for (int round = 0; round < 200; ++round) {
    cl_mem mapped_buffer = cl.buffer(round, kSome);
    int* mapped = cl.map(mapped_buffer, kReadWrite, {.bytes = kSome});
    cl_mem over_map = cl.buffer_over(mapped, kSome);
    cl.start_copy(over_map, copy, {.bytes = kSome});
    CHECK_CL(clReleaseMemObject(over_map));
    cl.start_unmap(mapped_buffer, mapped);
    CHECK_CL(clReleaseMemObject(mapped_buffer));
    cl.finish();
  }
  CHECK(cl.holds(copy, 199, 0, kSome));
}

SCENARIO(child_stores_to_hot_maps_that_share_a_page, no_summary) {
  cl_mem buffer = cl.buffer(1, 8 * kBytes);
  for (int round = 0; round < 100; ++round) {
    int* first = cl.map(buffer, kReadWrite, {.bytes = kSome + 128});
    int* second = cl.map(buffer, kReadWrite, {.offset = kSome + 256, .bytes = kSome});
    if (round == 90) {
      const pid_t child = fork();
      if (child == 0) _exit((second[2000] = 2) - 2);
      CHECK(status_of(child) == 0);
      CHECK(second[2000] == 1);
    }
    cl.start_unmap(buffer, first);
    cl.start_unmap(buffer, second);
  }
  cl.finish();
}

SCENARIO(hot_scalar_read_is_cancelled_before_very_many_calls, driven, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  cl_command_queue doomed = cl.new_queue();
  static int total = 0;
  constexpr int kInFirstPause = 70;
  for (int round = 0; round <= kInFirstPause; ++round) {
    Gate gate(cl);
    cl.start_read(buffer, &total, {.on = doomed, .bytes = sizeof total, .after = gate});
    if (round == kInFirstPause) {
      gate.fail();
    } else {
      gate.open();
      clFinish(doomed);
    }
  }
  for (int call = 0; call < 20'000; ++call) clFlush(cl.queue);
}
