// Wherever a launch comes from, it is checked, and the checking holds up nothing and keeps nothing alive.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr Source kAddOne{HERE, R"(
  kernel void run(int past, global int* out) { out[get_global_id(0) + past] += 1; })"};

constexpr Source kAwaitFlag{HERE, R"(
  kernel void run(global int* flag, global int* out) {
    while (atomic_or(flag, 0) == 0) {}
    out[get_global_id(0)] = 1;
  })"};

cl_mem new_output(const Device& cl) { return cl.buffer(0, kGroupBytes); }

// Work-item 0 leaves the first int alone if it is one past.
bool has_run(const Device& cl, cl_mem out, int times) { return cl.holds(out, times, 4, kGroupBytes - 4); }

void launch_a_clone(const Device& cl, int past) {
  cl_mem out = new_output(cl);
  cl_kernel original = with(kAddOne.kernel(cl), {past, out});
  cl_kernel clone = clCloneKernel(original, nullptr);
  CHECK(clone != nullptr);
  launch_group(cl, with(original, {1, cl.buffer(0)}));
  CHECK_CL(clReleaseKernel(original));
  launch_group(cl, clone);
  CHECK(has_run(cl, out, 1));
}

// All of them need the twin at the same moment. Only the last can be wrong.
void launch_on_threads(const Device& cl, int past) {
  constexpr int kRounds = 20;
  cl_program program = kAddOne.build(cl);
  Latch start;
  const auto work = [&](int own_past) {
    Device own = cl;
    own.queue = cl.new_queue();
    cl_mem out = new_output(cl);
    cl_kernel kernel = with(kernel_of(program), {own_past, out});
    start.wait();
    // in overrun_on_one_of_four_threads, below, error: kernel-out-of-bounds
    for (int round = 0; round < kRounds; ++round) launch_group(own, kernel);
    CHECK(has_run(own, out, kRounds));
  };
  const Thread first([&] { work(0); });
  const Thread second([&] { work(0); });
  const Thread third([&] { work(0); });
  const Thread last([&] { work(past); });
  start.set();
}

// The program is built for both, and only the launch on the second can be wrong.
void launch_on_both(const Device& cl, const cl_device_id (&devices)[2], int past) {
  Device both = cl;
  both.context = clCreateContext(nullptr, 2, devices, nullptr, nullptr, nullptr);
  CHECK(both.context != nullptr);
  cl_kernel kernel = kAddOne.kernel(both);
  cl_mem out = both.blank_buffer(kGroupBytes);
  for (int index = 0; index < 2; ++index) {
    both.device = devices[index];
    both.queue = both.new_queue();
    if (index == 0) both.start_fill(out, 0, {.bytes = kGroupBytes});
    launch_group(both, with(kernel, {index * past, out}));
    both.finish();
  }
  CHECK(has_run(both, out, 2));
}

void launch_on_two_devices(int past) {
  setenv("POCL_DEVICES", "pthread pthread", 1);
  const Device cl;
  cl_device_id devices[2] = {};
  CHECK_CL(clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, 2, devices, nullptr));
  launch_on_both(cl, devices, past);
}

void launch_on_sub_devices(const Device& cl, int past) {
  const cl_device_partition_property one_unit_each[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                        CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  cl_device_id devices[2] = {};
  cl_uint most = 0;
  CHECK_CL(clGetDeviceInfo(cl.device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most, &most, nullptr));
  require(most >= 2, "sub-devices");
  CHECK_CL(clCreateSubDevices(cl.device, one_unit_each, 2, devices, nullptr));
  launch_on_both(cl, devices, past);
}

void launch_behind_a_gate(const Device& cl, int past) {
  cl_mem out = new_output(cl);
  cl_kernel kernel = kAddOne.kernel(cl);
  const Gate gate(cl);
  launch_group(cl, with(kernel, {0, out}), {.after = gate});
  launch_group(cl, with(kernel, {past, out}));
  gate.open();
  CHECK(has_run(cl, out, 2));
}

void launch_in_a_callback(const Device& cl, cl_kernel kernel) {
  const Gate gate(cl);
  // in overrun_in_a_callback, below, error: kernel-out-of-bounds
  const Callback callback(gate, [&] { launch_group(cl, kernel); });
  gate.open();
}

void launch_again_in_a_callback(const Device& cl, int past) {
  cl_mem out = new_output(cl);
  cl_kernel kernel = kAddOne.kernel(cl);
  launch_group(cl, with(kernel, {0, out}));
  launch_in_a_callback(cl, with(kernel, {past, out}));
  CHECK(has_run(cl, out, 2));
}

void CL_CALLBACK set_latch(cl_mem, void* latch) { static_cast<Latch*>(latch)->set(); }

}  // namespace

SCENARIO(clone_is_launched, kernels) { launch_a_clone(cl, 0); }

SCENARIO(overrun_in_a_clone, kernels) {
  launch_a_clone(cl, 1);  // error: kernel-out-of-bounds, says "which has 64 bytes"
}

SCENARIO(four_threads_launch_one_program, kernels) { launch_on_threads(cl, 0); }
SCENARIO(overrun_on_one_of_four_threads, kernels) { launch_on_threads(cl, 1); }

SCENARIO_WITHOUT_DEVICE(two_devices_launch_one_kernel, kernels, pocl_only) { launch_on_two_devices(0); }

SCENARIO_WITHOUT_DEVICE(overrun_on_the_second_device, kernels, pocl_only) {
  launch_on_two_devices(1);  // error: kernel-out-of-bounds
}

SCENARIO(sub_devices_launch_one_kernel, kernels) { launch_on_sub_devices(cl, 0); }

SCENARIO(overrun_on_the_second_sub_device, kernels) {
  launch_on_sub_devices(cl, 1);  // error: kernel-out-of-bounds
}

SCENARIO(launches_wait_for_a_user_event, kernels) { launch_behind_a_gate(cl, 0); }

SCENARIO(overrun_behind_a_user_event, kernels) {
  launch_behind_a_gate(cl, 1);  // error: kernel-out-of-bounds
}

SCENARIO(launch_behind_a_user_event_writes_its_output, kernels) {
  const Probe probe(cl);
  cl_mem buffer = cl.blank_buffer(kPage);
  const Gate gate(cl);
  probe.launch(Probe::store_int, buffer, {.count = 16}, {.after = gate});
  gate.open();
  CHECK(cl.holds(buffer, 9, 0, kGroupBytes));
  probe.launch(Probe::load_int, buffer, {.count = 16});
}

SCENARIO(callback_launches_a_kernel, kernels) { launch_again_in_a_callback(cl, 0); }
SCENARIO(overrun_in_a_callback, kernels) { launch_again_in_a_callback(cl, 1); }

SCENARIO(first_launch_is_in_a_callback, driven) {
  cl_mem out = new_output(cl);
  cl_kernel kernel = with(kAddOne.kernel(cl), {0, out});
  launch_in_a_callback(cl, kernel);
  CHECK(has_run(cl, out, 1));
  launch_group(cl, kernel);
  CHECK(has_run(cl, out, 2));
}

// Waiting for this launch would hang, because it waits for the host.
SCENARIO(kernel_polls_memory_that_the_host_sets, kernels) {
  int* flag = cl.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, sizeof(int));
  *flag = 0;
  cl_mem out = new_output(cl);
  launch_group(cl, with(kAwaitFlag.kernel(cl), {flag, out}));
  CHECK_CL(clFlush(cl.queue));
  __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
  CHECK(cl.holds(out, 1, 0, kGroupBytes));
}

// A race, but one that ends without clsan, and so must end with it.
SCENARIO(kernel_polls_until_a_later_command_has_run, kernels, pocl_only) {
  cl_mem flag = cl.buffer(0, sizeof(int));
  cl_mem out = new_output(cl);
  cl_command_queue other = cl.new_queue();
  launch_group(cl, with(kAwaitFlag.kernel(cl), {flag, out}));
  CHECK_CL(clFlush(cl.queue));
  cl.start_fill(flag, 1, {.on = other, .bytes = sizeof(int)});  // error: command-race
  cl.finish(other);
  CHECK(cl.holds(out, 1, 0, kGroupBytes));
}

// The callback cannot end before the launch has returned.
SCENARIO(launch_follows_a_destructor_that_blocks, kernels) {
  cl_kernel kernel = kAddOne.kernel(cl);
  cl_mem out = new_output(cl);
  launch_group(cl, with(kernel, {0, out}));
  struct Latches {
    Latch launched, ended;
  } latches;
  const auto hold_up = [](cl_mem, void* erased) {
    static_cast<Latches*>(erased)->launched.wait();
    static_cast<Latches*>(erased)->ended.set();
  };
  cl_mem doomed = cl.buffer(0);
  CHECK_CL(clSetMemObjectDestructorCallback(doomed, hold_up, &latches));
  const Gate gate(cl);
  cl.start_fill(doomed, 1, {.after = gate});
  CHECK_CL(clReleaseMemObject(doomed));
  const Thread opener([&] { gate.open(); });
  launch_group(cl, kernel);
  latches.launched.set();
  CHECK(has_run(cl, out, 2));
  latches.ended.wait();
}

// The first buffer is wholly written, and the second keeps a shadow.
SCENARIO(buffers_of_a_launch_die_when_released, kernels) {
  cl_kernel kernel = kAddOne.kernel(cl);
  cl_mem in_part = cl.blank_buffer();
  cl.start_fill(in_part, 0, {.bytes = kGroupBytes});
  for (cl_mem buffer : {new_output(cl), in_part}) {
    Latch destroyed;
    CHECK_CL(clSetMemObjectDestructorCallback(buffer, set_latch, &destroyed));
    launch_group(cl, with(kernel, {0, buffer}));
    cl.finish();
    // rusticl lets the program's own kernel keep its arguments alive.
    with(kernel, {0, cl_mem{}});
    CHECK_CL(clReleaseMemObject(buffer));
    destroyed.wait();
  }
}

SCENARIO(large_buffer_is_misused_twice, driven) {
  constexpr int kBytes = 16 << 20;
  const Probe probe(cl);
  cl_mem data = cl.blank_buffer(kBytes);
  cl_mem out = cl.blank_buffer(kPage);
  cl.start_fill(data, 1, {.bytes = kBytes / 2});
  probe.launch(Probe::load_int, data, {.at = kBytes / 2}, {}, out);
  probe.launch(Probe::store_int, data, {.at = kBytes}, {}, out);
  cl.finish();
}
