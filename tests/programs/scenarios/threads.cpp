// Many threads at once.
#include "support/scenario.h"
#include "support/workout.h"

namespace {

constexpr int kThreads = 8;

template <typename Body>
void in_parallel(const Body& body, int index = 0) {
  if (index == kThreads) return;
  const Thread thread([&] { body(index); });
  in_parallel(body, index + 1);
}

}  // namespace

SCENARIO(threads_work_on_their_own_queues) {
  in_parallel([&](int) {
    cl_command_queue queue = cl.new_queue();
    for (int round = 0; round < 10; ++round) work_correctly(cl, queue);
  });
}

SCENARIO(threads_share_one_queue) {
  in_parallel([&](int) {
    for (int round = 0; round < 10; ++round) work_correctly(cl);
  });
}

SCENARIO(threads_read_into_slices_that_share_pages) {
  constexpr size_t kSlice = 8001;
  int* ints = heap_ints(0);
  in_parallel([&](int index) {
    const How slice = {.on = cl.new_queue(), .bytes = kSlice * sizeof(int)};
    cl_mem buffer = cl.buffer(0);
    int* mine = ints + index * kSlice;
    for (int round = 1; round <= 30; ++round) {
      set_all(mine, round, kSlice);
      cl.start_write(buffer, mine, slice);
      cl.finish(slice.on);
      set_all(mine, 0, kSlice);
      cl.start_read(buffer, mine, slice);
      cl.finish(slice.on);
      CHECK(all_equal(mine, round, kSlice));
    }
  });
}

SCENARIO(neighbour_counts_on_while_reads_come_and_go) {
  int* ints = heap_ints(0);
  cl_mem buffer = cl.buffer(1);
  bool stop = false;
  const Thread neighbour([&] {
    volatile int* counter = ints + kMiddle + 1;
    for (int count = 0; !__atomic_load_n(&stop, __ATOMIC_ACQUIRE); ++count) {
      CHECK(*counter == count);
      *counter = count + 1;
      if (count % 1000 == 0) usleep(10);
    }
  });
  for (int round = 0; round < 100; ++round) {
    cl.start_read(buffer, ints, {.bytes = kHalf + 4});
    cl.finish();
  }
  __atomic_store_n(&stop, true, __ATOMIC_RELEASE);
}

SCENARIO(threads_all_wait_for_one_read) {
  cl_mem buffer = cl.buffer(0);
  int* results = heap_ints(0);
  for (int round = 1; round <= 10; ++round) {
    Event done;
    cl.start_fill(buffer, round);
    cl.start_read(buffer, results, {.done = &done});
    in_parallel([&](int) {
      done.wait();
      CHECK(all_equal(results, round));
    });
  }
}

SCENARIO(enqueuing_thread_ends_before_its_scalar_arrives) {
  int total = 0;
  on_another_thread([&] { cl.start_read(cl.buffer(1), &total, {.bytes = sizeof total}); });
  cl.finish();
  CHECK(total == 1);
}

SCENARIO(read_into_the_stack_of_another_thread) {
  int* theirs = nullptr;
  Latch offered, filled;
  const Thread owner([&] {
    int local[kMiddle] = {};
    theirs = local;
    offered.set();
    filled.wait();
    CHECK(all_equal(local, 1, kMiddle));
  });
  offered.wait();
  cl.start_read(cl.buffer(1), theirs, {.bytes = kHalf});
  cl.finish();
  filled.set();
}

SCENARIO(threads_all_trip_over_one_stale_map) {
  const int* stale = stale_map(cl);
  in_parallel([&](int index) {
    for (size_t i = index; i < kCount; i += 100) use(stale[i]);  // error: use-after-unmap
  });
}

SCENARIO(threads_all_trip_over_one_pending_read) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  in_parallel([&](int index) {
    for (size_t i = 2000 + index; i < kMiddle; i += 100) use(results[i]);  // error: read-not-ready
  });
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(threads_launch_and_read_on_one_out_of_order_queue, kernels) {
  cl_command_queue shared = cl.out_of_order_queue();
  const auto work = [&] {
    cl_mem buffer = cl.buffer(0, kPage);
    cl_kernel kernel = cl.kernel(Kernel::increment, buffer);
    int* results = heap_ints(0);
    for (int round = 1; round <= 200; ++round) {
      Event launched;
      cl.launch(kernel, {.on = shared, .bytes = kPage, .done = &launched});
      cl.read(buffer, results, {.on = shared, .bytes = kPage, .after = launched});
      CHECK(results[0] == round);
    }
  };
  const Thread first(work);
  const Thread second(work);
  work();
}
