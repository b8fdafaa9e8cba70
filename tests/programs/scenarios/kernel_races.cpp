// What a kernel really touches replaces the guess in the other rules: a warning becomes an error, or goes away.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr Probe::Where kFirstHalf{.count = kMiddle};
constexpr Probe::Where kSecondHalf{.at = kHalf, .count = kMiddle};
constexpr Probe::Where kAll{.count = kCount};

void launch_on_two_queues(const Device& cl, Probe::What what, Probe::Where first, Probe::Where second) {
  const Probe probe(cl);
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  probe.launch(what, buffer, first);
  probe.launch(what, buffer, second, {.on = other});
  cl.finish(other);
}

// Returns the host pointer.
int* launch_over_host_memory(const Device& cl, Probe::What what, Probe::Where where) {
  int* host = heap_ints(1);
  Probe(cl).launch(what, cl.buffer_over(host), where);
  return host;
}

// Unlike the probe, it has no atomics, with which it could wait for the host to store to a map.
constexpr Source kLoadOrStore{HERE, R"(
  kernel void run(int stores, global int* data, global int* out) {
    if (stores) data[get_global_id(0)] = 9; else out[get_global_id(0)] = data[0];
  })"};

void launch_on_a_read_map(const Device& cl, bool stores) {
  cl_mem buffer = cl.buffer(1);
  int* mapped = cl.map(buffer, CL_MAP_READ);
  launch_group(cl, with(kLoadOrStore.kernel(cl), {stores, buffer, cl.buffer(0)}));
  cl.start_unmap(buffer, mapped);
}

}  // namespace

SCENARIO(guessed_kernels_store_to_two_halves) {
  launch_on_two_queues(cl, Probe::store_int, kFirstHalf, kSecondHalf);  // warning: command-race
}

SCENARIO(checked_kernels_store_to_two_halves, kernels) {
  launch_on_two_queues(cl, Probe::store_int, kFirstHalf, kSecondHalf);
}

SCENARIO(checked_kernels_store_to_one_int, kernels) {
  launch_on_two_queues(cl, Probe::store_int, kFirstHalf, {.at = kHalf - 4, .count = kMiddle});  // error: command-race
}

SCENARIO(checked_kernels_store_to_alternate_bytes, kernels) {
  launch_on_two_queues(cl, Probe::store_char, {0, 1000, 2}, {1, 1000, 2});
}

SCENARIO(checked_kernels_store_to_bytes_that_meet, kernels) {
  launch_on_two_queues(cl, Probe::store_char, {0, 1000, 2}, {1, 1000, 3});  // error: command-race
}

SCENARIO(checked_kernels_load_the_same_bytes, kernels) { launch_on_two_queues(cl, Probe::load_int, kAll, kAll); }

SCENARIO(later_queue_fills_beside_a_kernels_loads, kernels) {
  cl_mem buffer = cl.buffer(1);
  Probe(cl).launch(Probe::load_int, buffer, kFirstHalf);
  cl_command_queue other = cl.new_queue();
  cl.start_fill(buffer, 2, {.on = other, .offset = kHalf, .bytes = kHalf});
  cl.finish(other);
}

SCENARIO(later_queue_fills_what_a_kernel_loads, kernels) {
  cl_mem buffer = cl.buffer(1);
  Probe(cl).launch(Probe::load_int, buffer, kFirstHalf);
  cl_command_queue other = cl.new_queue();
  cl.start_fill(buffer, 2, {.on = other, .offset = kHalf - 4, .bytes = kHalf});  // error: command-race
  cl.finish(other);
}

// clsan waits for each launch, and that must not count as the program's wait.
SCENARIO(download_is_not_ordered_after_a_checked_kernel, kernels) {
  const How elsewhere{cl.new_queue()};
  cl_mem buffer = cl.buffer(1);
  Probe(cl).launch(Probe::store_int, buffer, kAll);
  cl.read(buffer, heap_ints(0), elsewhere);  // error: command-race
}

SCENARIO(download_waits_for_a_checked_kernel, kernels) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  Event stored;
  Probe(cl).launch(Probe::store_int, buffer, kAll, {.done = &stored});
  CHECK_CL(clFlush(cl.queue));
  int* results = heap_ints(0);
  cl.read(buffer, results, {.on = other, .after = stored});
  CHECK(all_equal(results, 9));
  cl_command_type type = 0;
  CHECK_CL(clGetEventInfo(stored, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr));
  CHECK(type == CL_COMMAND_NDRANGE_KERNEL);
}

SCENARIO(guessed_kernel_only_loads_a_host_pointer, stepping) {
  const int* host = launch_over_host_memory(cl, Probe::load_int, kAll);
  cl.finish();
  use(host[0]);  // warning: host-ptr-stale-read
}

SCENARIO(checked_kernel_only_loads_a_host_pointer, kernels) {
  const int* host = launch_over_host_memory(cl, Probe::load_int, kAll);
  CHECK(all_equal(host, 1));
  cl.finish();
  CHECK(all_equal(host, 1));
}

SCENARIO(host_loads_beside_a_checked_kernels_results, kernels) {
  const int* host = launch_over_host_memory(cl, Probe::store_int, kSecondHalf);
  cl.finish();
  CHECK(all_equal(host, 1, kMiddle));
}

SCENARIO(host_loads_a_checked_kernels_results, kernels, stepping) {
  const int* host = launch_over_host_memory(cl, Probe::store_int, kSecondHalf);
  cl.finish();
  use(host[kMiddle]);  // error: host-ptr-stale-read
}

SCENARIO(host_loads_under_a_checked_kernel, kernels, stepping) {
  const int* host = launch_over_host_memory(cl, Probe::store_int, kAll);
  use(host[kMiddle]);  // error: host-ptr-race
}

SCENARIO(guessed_kernel_loads_a_read_map) {
  launch_on_a_read_map(cl, false);  // warning: command-on-mapped
}

SCENARIO(checked_kernel_loads_a_read_map, kernels) { launch_on_a_read_map(cl, false); }

SCENARIO(checked_kernel_stores_to_a_read_map, kernels) {
  launch_on_a_read_map(cl, true);  // error: command-on-mapped
}

// These launches cannot be awaited, so what they touch stays a guess.
SCENARIO(kernels_race_behind_a_user_event, kernels) {
  const Probe probe(cl);
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(1);
  const Gate gate(cl);
  probe.launch(Probe::store_int, buffer, kAll, {.after = gate});
  probe.launch(Probe::store_int, buffer, kAll, {.on = other, .after = gate});  // warning: command-race
  gate.open();
  cl.finish(other);
}
