// Arguments that share memory, and kernels that threads share.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr Source kBrighten{HERE, R"(
  kernel void run(read_only image2d_t from, write_only image2d_t to) {
    const int2 at = (int2)(get_global_id(0), 0);
    write_imageui(to, at, read_imageui(from, at) + 1);
  }
)"};

constexpr Source kShift{HERE, R"(
  kernel void run(global const int* restrict from, global int* restrict to, int by) {
    to[get_global_id(0) + by] = from[get_global_id(0)];
  }
)"};

void set(cl_kernel kernel, cl_mem buffer) { CHECK_CL(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)); }

void set_again_and_again(cl_kernel kernel, cl_mem buffer) {
  for (int round = 0; round < 100'000; ++round)
    set(kernel, buffer);  // in arguments_set_at_the_same_time, error: kernel-shared-by-threads
}

}  // namespace

SCENARIO(image_is_read_and_written) {
  cl_mem image = cl.image(1);
  launch_group(cl, with(kBrighten.kernel(cl), {image, image}));  // error: kernel-argument-alias
  cl.finish();
}

SCENARIO(image_is_read_and_another_written) {
  launch_group(cl, with(kBrighten.kernel(cl), {cl.image(1), cl.image(1)}));
  cl.finish();
}

SCENARIO(restrict_arguments_share_a_buffer) {
  cl_mem buffer = cl.buffer(1);
  launch_group(cl, with(kShift.kernel(cl), {buffer, buffer, 0}));  // warning: kernel-argument-alias
  cl.finish();
}

SCENARIO(restrict_arguments_are_disjoint_sub_buffers) {
  cl_mem buffer = cl.buffer(1);
  launch_group(cl, with(kShift.kernel(cl), {cl.sub_buffer(buffer, 0, kHalf), cl.sub_buffer(buffer, kHalf, kHalf), 0}));
  cl.finish();
}

SCENARIO(restrict_arguments_are_one_svm_pointer) {
  const int* block = cl.svm();
  launch_group(cl, with(kShift.kernel(cl), {block, block, 0}));  // warning: kernel-argument-alias
  cl.finish();
}

SCENARIO(restrict_arguments_are_parts_of_an_svm_block) {
  const int* block = cl.svm();
  launch_group(cl, with(kShift.kernel(cl), {block, block + kGroup, 0}));
  cl.finish();
}

SCENARIO(restrict_arguments_are_seen_to_overlap, kernels) {
  cl_mem buffer = cl.buffer(1);
  launch_group(cl, with(kShift.kernel(cl), {buffer, buffer, int{kGroup} - 1}));  // error: kernel-argument-alias
  cl.finish();
}

SCENARIO(restrict_arguments_are_seen_to_keep_apart, kernels) {
  cl_mem buffer = cl.buffer(1);
  cl_kernel shift = with(kShift.kernel(cl), {buffer, buffer, int{kGroup}});
  launch_group(cl, shift);
  launch_group(cl, shift);
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(argument_replaced_by_another_thread) {
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  Latch replaced;
  Latch launched;
  const auto replace = [&] {
    set(kernel, cl.buffer(1));
    replaced.set();
    launched.wait();
  };
  const Thread other(replace);
  replaced.wait();
  cl.launch(kernel);  // warning: kernel-shared-by-threads
  launched.set();
  cl.finish();
}

SCENARIO(argument_replaced_by_a_thread_that_is_joined) {
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  cl_mem buffer = cl.buffer(1);
  on_another_thread([&] { set(kernel, buffer); });
  cl.dawdle();
  cl.launch(kernel);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(kernel_handed_to_a_worker_and_back) {
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  on_another_thread([&] {
    set(kernel, cl.buffer(1));
    cl.launch(kernel);
  });
  cl.dawdle();
  cl.launch(kernel);
  cl.finish();
}

SCENARIO(argument_repeated_by_another_thread) {
  cl_mem buffer = cl.buffer(1);
  cl_kernel kernel = cl.kernel(Kernel::increment, buffer);
  on_another_thread([&] { set(kernel, buffer); });
  cl.launch(kernel);
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(kernel_handed_to_another_thread) {
  cl_mem buffer = cl.buffer(1);
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  on_another_thread([&] {
    set(kernel, buffer);
    cl.launch(kernel);
  });
  CHECK(cl.holds(buffer, 2));
}

SCENARIO(threads_take_turns_with_a_kernel) {
  cl_kernel kernel = cl.kernel(Kernel::increment);
  const auto turn = [&] {
    set(kernel, cl.buffer(1));
    cl.launch(kernel);
  };
  turn();
  on_another_thread(turn);
  turn();
  cl.finish();
}

SCENARIO(arguments_set_at_the_same_time, pocl_only) {
  cl_kernel kernel = cl.kernel(Kernel::increment);
  const auto set_often = [&] { set_again_and_again(kernel, nullptr); };
  const Thread first(set_often);
  const Thread second(set_often);
}

SCENARIO(arguments_of_two_kernels_set_at_the_same_time) {
  const auto set_often = [kernel = cl.kernel(Kernel::increment)] { set_again_and_again(kernel, nullptr); };
  const Thread other(set_often);
  set_again_and_again(cl.kernel(Kernel::increment), nullptr);
}

SCENARIO(read_only_buffer_is_stored_to_and_read_elsewhere) {
  cl_mem buffer = cl.buffer(1, kBytes, CL_MEM_READ_ONLY);
  cl.launch(cl.kernel(Kernel::increment, buffer));
  cl.read(buffer, heap_ints(0), {.on = cl.new_queue()});  // warning: command-race
  cl.finish();
}

SCENARIO(read_only_buffer_only_lacks_const_and_is_read_elsewhere) {
  cl_mem buffer = cl.buffer(1, kBytes, CL_MEM_READ_ONLY);
  cl.launch(cl.kernel(Kernel::twice_not_const, buffer, cl.buffer(0)));
  cl.read(buffer, heap_ints(0), {.on = cl.new_queue()});
  cl.finish();
}

SCENARIO(pointer_list_in_unmapped_svm) {
  cl_kernel kernel = cl.kernel(Kernel::increment);
  int* data = cl.svm();
  int* list = cl.svm();
  cl.svm_map(list, CL_MAP_WRITE);
  std::memcpy(list, &data, sizeof data);
  CHECK_CL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof data, list));
  cl.start_svm_unmap(list);
  clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof data, list);  // error: svm-not-mapped
  cl.finish();
}
