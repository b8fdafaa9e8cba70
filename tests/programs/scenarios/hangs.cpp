// Calls that block until the test, having read the log, closes standard input.
#include "support/scenario.h"

namespace {

void wait_for_end_of_input() {
  while (std::getchar() != EOF) continue;
}

}  // namespace

SCENARIO(finish_behind_an_unset_user_event, driven) {
  cl_mem buffer = cl.buffer(0);
  const Gate gate(cl);  // cause of the hang
  cl.start_fill(buffer, 1, {.after = gate});
  const Thread rescuer([&] {
    wait_for_end_of_input();
    gate.open();
  });
  cl.finish();  // hangs
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(read_behind_a_user_event_of_another_queue, driven) {
  cl_command_queue other = cl.new_queue();
  int* results = heap_ints(0);
  const Gate gate(cl);  // cause of the hang
  Event relayed;
  cl.marker({.on = other, .after = gate, .done = &relayed});
  CHECK_CL(clFlush(other));
  const Thread rescuer([&] {
    wait_for_end_of_input();
    gate.open();
  });
  cl.read(cl.buffer(1), results, {.after = relayed});  // hangs
  CHECK(all_equal(results, 1));
}

// Hangs only on a driver that really waits for the flush.
SCENARIO(wait_behind_an_unflushed_queue, driven) {
  cl_command_queue producer = cl.new_queue();
  Event filled, consumed;
  cl.start_fill(cl.buffer(0), 1, {.on = producer, .done = &filled});  // cause of the hang
  cl.marker({.after = filled, .done = &consumed});
  const Thread rescuer([&] {
    wait_for_end_of_input();
    CHECK_CL(clFlush(producer));
  });
  consumed.wait();  // hangs
}
