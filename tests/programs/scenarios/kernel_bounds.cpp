// Accesses at the very edge of their memory. With `past` 0 they are right, and with 1 they are one step too far.
// A launch shows one finding for each argument, so each launch makes only the access that `which` chooses.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr size_t kEdgeBytes = 256;

// Marks for past_a_buffer, past_a_sub_buffer, past_an_svm_block:
constexpr int kGlobalAccesses = 24;
constexpr Source kGlobal{HERE, R"(
  typedef struct { int key; int4 value; short tail[3]; } Record;  // 48 bytes
  typedef struct { global int* ints; } View;
  int fetch(global const int* from, int at) {
    return from[at];  // error: kernel-out-of-bounds, says "loads 4 bytes at offset 256 of argument 2 'ints'"
  }
  kernel void run(int which, int past, global int* ints, global int* out) {
    if (get_global_id(0) != 5) return;
    const int last = 63 + past;
    global Record* records = (global Record*)ints;
    global int8* vectors = (global int8*)ints;
    View view = {ints};
    int got = 0;
    switch (which) {
      case 0: got = ints[last]; break;  // error: kernel-out-of-bounds, says "work-item 5 of kernel 'run' loads 4 bytes"
      case 1: ints[last] = 2; break;  // error: kernel-out-of-bounds, says "of argument 2 'ints', which has 256 bytes"
      case 2: ints[-past] = 3; break;  // error: kernel-out-of-bounds, says "stores 4 bytes at offset -4"
      case 3: ints[last] += 4; break;  // error: kernel-out-of-bounds, says "updates 4 bytes at offset 256"
      case 4: got = (*(ints + last))++; break;  // error: kernel-out-of-bounds, says "updates 4 bytes at offset 256"
      case 5: got = fetch(ints + 60, 3 + past); break;
      case 6: ((global char*)ints)[255 + past] = 6; break;  // error: kernel-out-of-bounds, says "1 byte at offset 256"
      case 7: ints[past << 30] = 7; break;  // error: kernel-out-of-bounds, says "at offset 4294967296"
      case 8: vectors[7 + past] = 8; break;  // error: kernel-out-of-bounds, says "32 bytes at offset 256"
      case 9: vectors[7 + past].s5 = 9; break;  // error: kernel-out-of-bounds, says "4 bytes at offset 276"
      case 10: got = vectors[7 + past].hi.y; break;  // error: kernel-out-of-bounds, says "loads"
      case 11: got = vload4(15, ints + past).w; break;  // error: kernel-out-of-bounds, says "16 bytes at offset 244"
      // below, error: kernel-out-of-bounds, says "12 bytes at offset 248"
      case 12: vstore3((int3)12, 20, ints + 1 + past); break;
      case 13: vstore_half(1.5f, 127 + past, (global half*)ints); break;  // error: kernel-out-of-bounds, says "2 bytes"
      // below, error: kernel-out-of-bounds, says "updates 4 bytes at offset 256"
      case 14: got = atomic_inc(ints + last); break;
      case 15: got = atomic_cmpxchg(&ints[last], 0, 15); break;  // error: kernel-out-of-bounds, says "offset 256"
      case 16: records[4 + past].tail[2] = 16; break;  // error: kernel-out-of-bounds, says "2 bytes at offset 276"
      case 17: got = (records + 4 + past)->value.z; break;  // error: kernel-out-of-bounds, says "4 bytes at offset 264"
      // below, error: kernel-out-of-bounds, says "loads 48 bytes at offset 240"
      case 18: records[0] = records[4 + past]; break;
      case 19: got = records[5].key; break;  // This member of a struct that does not fit is still inside.
      case 20: fract(2.5f, (global float*)ints + last); break;  // error: kernel-out-of-bounds, says "stores 4 bytes"
      // below, error: kernel-out-of-bounds, says "8 bytes at offset 252"
      case 21: got = vload2(31, view.ints + past).x; break;
      case 22: got = (last > 63 ? 0 : ints[last]) + sizeof ints[1000] + (&ints[64] - ints); break;  // No access.
      case 23:
        for (global int* at = ints; at <= ints + last; ++at)
          got ^= *at;  // error: kernel-out-of-bounds, says "loads 4 bytes at offset 256"
    }
    out[which] = got;
  })"};

void reach_global(const Device& cl, int past, Argument ints) {
  cl_kernel kernel = kGlobal.kernel(cl);
  cl_mem out = cl.buffer(0, kEdgeBytes);
  for (int which = 0; which < kGlobalAccesses; ++which) launch_group(cl, with(kernel, {which, past, ints, out}));
  print_ints(cl, out, kEdgeBytes);
}

void reach_buffer(const Device& cl, int past) {
  cl_mem buffer = cl.buffer(1, kEdgeBytes);
  reach_global(cl, past, buffer);
  print_ints(cl, buffer, kEdgeBytes);
}

void reach_sub_buffer(const Device& cl, int past) {
  cl_mem parent = cl.buffer(1, 3 * kPage);
  reach_global(cl, past, cl.sub_buffer(parent, kPage, kEdgeBytes));
  CHECK(cl.holds(parent, 1, 0, kPage) && cl.holds(parent, 1, kPage + kEdgeBytes, kPage));
}

int* filled_svm(const Device& cl, size_t bytes) {
  int* block = cl.svm(0, bytes);
  cl.start_svm_fill(block, 1, {.bytes = bytes});
  return block;
}

// Marks for past_local_and_constant_memory:
constexpr int kOtherAccesses = 12;
constexpr Source kLocalAndConstant{HERE, R"(
  constant int primes[4] = {2, 3, 5, 7};
  void put(local int* to, int value) {
    *to = value;  // error: kernel-out-of-bounds, says "offset 64 of local variable 'tile'"
  }
  kernel void run(int which, int past, local int* given, constant int* table, global int* ints, global int* out) {
    local int tile[16];
    const int i = get_local_id(0);
    tile[i] = given[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    int got = 0;
    switch (which) {
      // below, error: kernel-out-of-bounds, says "argument 2 'given', which has 64 bytes"
      case 0: got = given[i + past]; break;
      case 1: given[i - past] = 1; break;  // error: kernel-out-of-bounds, says "work-item 0 of kernel 'run' stores"
      case 2: got = tile[i + past]; break;  // error: kernel-out-of-bounds, says "work-item 15 of kernel 'run' loads"
      case 3: put(tile + i + past, 3); break;
      // below, error: kernel-out-of-bounds, says "updates 4 bytes at offset 64"
      case 4: atomic_add(&tile[15 + past], i); break;
      case 5: got = vload4(3, given + past).x; break;  // error: kernel-out-of-bounds, says "16 bytes at offset 52"
      case 6: got = table[i + past]; break;  // error: kernel-out-of-bounds, says "offset 64 of argument 3 'table'"
      case 7: got = primes[i % 4 + past]; break;  // error: kernel-out-of-bounds, says "constant variable 'primes'"
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // below, error: kernel-out-of-bounds, says "loads 32 bytes at offset 36 of argument 4 'ints'"
    event_t copy = async_work_group_copy(tile, ints + 8 + (which == 8) * past, 8, 0);
    // below, error: kernel-out-of-bounds, says "stores 32 bytes at offset 36 of local variable 'tile'"
    copy = async_work_group_copy(tile + 8 + (which == 9) * past, ints, 8, copy);
    // below, error: kernel-out-of-bounds, says "at offset 4 of argument 4 'ints'"
    copy = async_work_group_strided_copy(given, ints + (which == 10) * past, 4, 5, copy);
    wait_group_events(1, &copy);
    out[which * 16 + i] = got + tile[i];
    // below, error: kernel-out-of-bounds, says "stores 64 bytes at offset 4 of argument 4 'ints'"
    copy = async_work_group_copy(ints + (which == 11) * past, given, 16, 0);
    wait_group_events(1, &copy);
  })"};

void reach_local_and_constant(const Device& cl, int past) {
  cl_kernel kernel = kLocalAndConstant.kernel(cl);
  cl_mem table = cl.buffer(3, kGroupBytes);
  cl_mem ints = cl.buffer(1, kGroupBytes);
  cl_mem out = cl.buffer(0, kOtherAccesses * kGroupBytes);
  for (int which = 0; which < kOtherAccesses; ++which)
    launch_group(cl, with(kernel, {which, past, Local{kGroupBytes}, table, ints, out}));
  print_ints(cl, out, kOtherAccesses * kGroupBytes);
}

// Marks for past_an_image:
constexpr Source kImage{HERE, R"(
  constant sampler_t clamped = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
  void paint(write_only image2d_t image, int2 at, uint4 colour) {
    // below, error: kernel-out-of-bounds, says "work-item (1, 1, 0) of kernel 'run' writes pixel (0, 256, 0) of"
    write_imageui(image, at, colour);
  }
  kernel void run(int which, int past, read_only image2d_t from, write_only image2d_t to) {
    if (get_global_id(0) != 1 || get_global_id(1) != 1) return;
    const uint4 colour = read_imageui(from, clamped, (int2)(300, -1));
    // below, error: kernel-out-of-bounds, says "pixel (256, 0, 0) of argument 3 'to', which has 256 x 256 x 1 pixels"
    if (which == 0) write_imageui(to, (int2)(255 + past, 0), colour);
    if (which == 1) write_imageui(to, (int2)(-past, 9), colour);  // error: kernel-out-of-bounds, says "(-1, 9, 0) of"
    if (which == 2) paint(to, (int2)(0, 255 + past), colour);
  })"};

cl_mem reach_image(const Device& cl, int past) {
  cl_mem from = cl.image(9);
  cl_mem to = cl.image(1);
  cl_kernel kernel = kImage.kernel(cl);
  const size_t items[] = {2, 2};
  for (int which = 0; which < 3; ++which) {
    with(kernel, {which, past, from, to});
    CHECK_CL(clEnqueueNDRangeKernel(cl.queue, kernel, 2, nullptr, items, items, NO_EVENTS));
  }
  return to;
}

cl_mem second_of_three_svm_pages(const Device& cl) {
  return cl.sub_buffer(cl.buffer_over(filled_svm(cl, 3 * kPage), 3 * kPage), kPage, kPage);
}

}  // namespace

SCENARIO(within_a_buffer, kernels, same_output) { reach_buffer(cl, 0); }
SCENARIO(past_a_buffer, kernels) { reach_buffer(cl, 1); }

SCENARIO(within_a_sub_buffer, kernels, same_output) { reach_sub_buffer(cl, 0); }
SCENARIO(past_a_sub_buffer, kernels) { reach_sub_buffer(cl, 1); }

SCENARIO(within_an_svm_block, kernels, same_output) { reach_global(cl, 0, filled_svm(cl, kEdgeBytes)); }
SCENARIO(past_an_svm_block, kernels) { reach_global(cl, 1, filled_svm(cl, kEdgeBytes)); }

SCENARIO(within_local_and_constant_memory, kernels, same_output) { reach_local_and_constant(cl, 0); }
SCENARIO(past_local_and_constant_memory, kernels) { reach_local_and_constant(cl, 1); }

SCENARIO(within_an_image, kernels) {
  cl_mem image = reach_image(cl, 0);
  CHECK(cl.image_holds(image, 9, {.x = 255, .width = 1, .height = 1}));
  CHECK(cl.image_holds(image, 9, {.y = 255, .width = 1, .height = 1}));
}

SCENARIO(past_an_image, kernels) { CHECK(cl.image_holds(reach_image(cl, 1), 1)); }

SCENARIO(interior_svm_pointer_reaches_back_to_its_start, kernels) {
  Probe(cl).launch(Probe::load_int, filled_svm(cl, kPage) + 64, {.at = -256, .count = kPage / sizeof(int)});
}

SCENARIO(interior_svm_pointer_reaches_before_its_start, kernels) {
  const int* interior = filled_svm(cl, kPage) + 64;
  Probe(cl).launch(Probe::load_int, interior, {.at = -260});  // error: kernel-out-of-bounds, says "offset -4"
}

SCENARIO(sub_buffer_over_svm_reaches_the_whole_block, kernels) {
  cl_mem second_page = second_of_three_svm_pages(cl);
  Probe(cl).launch(Probe::add_to_int, second_page, {.at = -static_cast<int>(kPage), .count = 3 * kPage / sizeof(int)});
  CHECK(cl.holds(second_page, 10, 0, kPage));
}

SCENARIO(sub_buffer_over_svm_reaches_past_the_block, kernels) {
  cl_mem second_page = second_of_three_svm_pages(cl);
  Probe(cl).launch(Probe::store_int, second_page, {.at = 2 * kPage});  // error: kernel-out-of-bounds, says "12288"
}

SCENARIO(null_buffer_is_left_alone, kernels) { Probe(cl).launch(Probe::store_int, cl_mem{}, {.count = 0}); }

SCENARIO(null_buffer_is_stored_to, kernels) {
  Probe(cl).launch(Probe::store_int, cl_mem{}, {.count = 1});  // error: kernel-out-of-bounds, says "which is null"
}

SCENARIO(bounds_follow_the_argument_between_launches, kernels) {
  const Probe probe(cl);
  cl_mem large = cl.buffer(1, 2 * kPage);
  cl_mem small = cl.buffer(1, kPage);
  // More launches than there are stamps for a report.
  for (int round = 0; round < 300; ++round) probe.launch(Probe::load_int, large, {.at = kPage}, {}, small);
  probe.launch(Probe::load_int, small, {.at = kPage});  // error: kernel-out-of-bounds
  probe.launch(Probe::load_char, large, {.at = kPage});
}
