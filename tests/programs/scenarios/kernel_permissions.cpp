// What a kernel may do with memory that is within its bounds: the flags of buffers, and the declaring of SVM.
#include "support/kernels.h"
#include "support/scenario.h"

namespace {

// Marks for kernel_goes_against_the_flags, kernel_goes_against_inherited_flags:
constexpr int kFlagAccesses = 8;
constexpr Source kFlags{HERE, R"(
  kernel void run(int which, global int* source, global int* target, global int* both, global int* out) {
    const int i = get_global_id(0);
    switch (which) {
      case 0: out[i] = source[i]; break;  // error: kernel-access-flags, says "'source', which is CL_MEM_WRITE_ONLY"
      case 1: target[i] = 2; break;  // error: kernel-access-flags, says "'target', which is CL_MEM_READ_ONLY"
      case 2: out[i] += vload2(i / 2, source).y; break;  // error: kernel-access-flags, says "loads 8 bytes"
      case 3: if (i < 4) vstore4((int4)3, i, target); break;  // error: kernel-access-flags, says "stores 16 bytes"
      case 4: both[i] += 4; break;  // error: kernel-access-flags, says "'both', which is CL_MEM_READ_ONLY"
      case 5: atomic_inc(both); break;  // error: kernel-access-flags, says "'both', which is CL_MEM_READ_ONLY"
      case 6: out[i] += (target - source) * 0 + sizeof *source; break;  // No access.
      case 7: if (i > 16) source[i] = target[i]; break;  // Never reached.
    }
  })"};

struct Flagged {
  cl_mem source, target, both;
};

void use_flagged(const Device& cl, const Flagged& buffers) {
  cl_kernel kernel = kFlags.kernel(cl);
  cl_mem out = cl.buffer(0, kGroupBytes);
  for (int which = 0; which < kFlagAccesses; ++which)
    launch_group(cl, with(kernel, {which, buffers.source, buffers.target, buffers.both, out}));
  for (cl_mem buffer : {out, buffers.target, buffers.both}) print_ints(cl, buffer, kGroupBytes);
}

Flagged flagged(const Device& cl, cl_mem_flags source, cl_mem_flags target, cl_mem_flags both) {
  return {cl.buffer(1, kPage, source), cl.buffer(1, kPage, target), cl.buffer(1, kPage, both)};
}

Flagged parts_of(const Flagged& parents) {
  const auto part = [](cl_mem parent) { return Device::sub_buffer(parent, 0, kGroupBytes); };
  return {part(parents.source), part(parents.target), part(parents.both)};
}

constexpr Source kIndirect{HERE, R"(
  kernel void run(global const ulong* table, int at, global int* other) {
    if (get_global_id(0) == 0) vstore2((int2)9, 0, (global int*)table[0] + at);
  })"};

// A kernel that reaches its target only through a pointer in another block.
class Indirect {
 public:
  explicit Indirect(const Device& cl)
      : cl_(cl), target_(cl.svm()), table_(cl.svm(0, sizeof target_)), kernel_(kIndirect.kernel(cl)) {
    cl.start_svm_fill(target_, 1);
    CHECK_CL(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, table_, &target_, sizeof target_, NO_EVENTS));
  }

  int* target() const { return target_; }
  void declare(const int* block) const {
    CHECK_CL(clSetKernelExecInfo(kernel_, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof block, &block));
  }
  void launch(int at = 0, Argument other = cl_mem{}) const { launch_group(cl_, with(kernel_, {table_, at, other})); }
  int value_at(int at) const {
    int value = 0;
    CHECK_CL(clEnqueueSVMMemcpy(cl_.queue, CL_TRUE, &value, target_ + at, sizeof value, NO_EVENTS));
    return value;
  }

 private:
  const Device& cl_;
  int* target_;
  int* table_;
  cl_kernel kernel_;
};

}  // namespace

SCENARIO(kernel_keeps_to_the_flags, kernels, same_output) {
  use_flagged(cl, flagged(cl, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE));
}

SCENARIO(kernel_goes_against_the_flags, kernels) {
  const Flagged buffers = flagged(cl, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_READ_ONLY);
  use_flagged(cl, buffers);
  CHECK(cl.holds(buffers.target, 1, 0, kPage) && cl.holds(buffers.both, 1, 0, kPage));
}

SCENARIO(kernel_keeps_to_inherited_flags, kernels, same_output) {
  use_flagged(cl, parts_of(flagged(cl, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE)));
}

SCENARIO(kernel_goes_against_inherited_flags, kernels) {
  use_flagged(cl, parts_of(flagged(cl, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_READ_ONLY)));
}

SCENARIO(host_flags_do_not_bind_a_kernel, kernels) {
  Probe(cl).launch(Probe::add_to_int, cl.buffer(1, kPage, CL_MEM_HOST_READ_ONLY), {});
}

SCENARIO(kernel_updates_a_write_only_buffer, kernels) {
  cl_mem sums = cl.buffer(1, kPage, CL_MEM_WRITE_ONLY);
  Probe(cl).launch(Probe::add_to_int, sums, {});  // error: kernel-access-flags, says "CL_MEM_WRITE_ONLY"
}

SCENARIO(reached_svm_is_declared, kernels) {
  const Indirect indirect(cl);
  indirect.declare(indirect.target() + 100);
  indirect.launch(kCount - 2);
  CHECK(indirect.value_at(kCount - 1) == 9);
}

SCENARIO(reached_svm_is_another_argument, kernels) {
  const Indirect indirect(cl);
  indirect.launch(0, indirect.target());
  CHECK(indirect.value_at(0) == 9);
}

SCENARIO(reached_svm_is_not_declared, kernels) {
  const Indirect indirect(cl);
  indirect.launch(3);  // error: svm-not-declared, says "stores 8 bytes at offset 12"
  CHECK(indirect.value_at(3) == 1);
}

SCENARIO(declaration_of_svm_is_replaced, kernels) {
  const Indirect indirect(cl);
  indirect.declare(indirect.target());
  indirect.launch();
  indirect.declare(cl.svm());
  indirect.launch();  // error: svm-not-declared
}

SCENARIO(declared_svm_is_overrun, kernels) {
  const Indirect indirect(cl);
  indirect.declare(indirect.target());
  indirect.launch(kCount - 1);  // error: kernel-out-of-bounds
}
