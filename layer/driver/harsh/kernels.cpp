// Launches, and which SVM they reach.
#include <map>

#include "layer/driver/harsh/enqueue.h"
#include "layer/driver/harsh/svm_copies.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

using std::size_t;

struct Pointers {
  std::map<cl_uint, std::uintptr_t> arguments;
  std::vector<std::uintptr_t> declared;
};

// Under the lock. A stale entry only keeps the device's bytes in place for longer.
std::unordered_map<cl_kernel, Pointers>& kernels() {
  static auto* const all = new std::unordered_map<cl_kernel, Pointers>;
  return *all;
}

void note_pointer(std::uintptr_t address) { state().shares_live_memory |= address != 0 && !is_coarse_svm(address); }

cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void* pointer) {
  const cl_int result = driver().clSetKernelArgSVMPointer(kernel, index, pointer);
  const Lock lock;
  if (result == CL_SUCCESS) note_pointer(kernels()[kernel].arguments[index] = address_of(pointer));
  return result;
}

cl_int set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void* value) {
  const cl_int result = driver().clSetKernelExecInfo(kernel, name, size, value);
  if (result != CL_SUCCESS || name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM) return result;
  const bool is_list = name == CL_KERNEL_EXEC_INFO_SVM_PTRS;
  std::vector<std::uintptr_t> listed(is_list && value ? size / sizeof(void*) : 0);
  std::copy_n(static_cast<const char*>(value), listed.size() * sizeof(void*), reinterpret_cast<char*>(listed.data()));
  const Lock lock;
  std::ranges::for_each(listed, note_pointer);
  if (is_list) {
    kernels()[kernel].declared = std::move(listed);
  } else {
    // An extension's, which may let the kernel reach anything.
    state().has_unseen_commands = true;
    stop_copying_svm();
  }
  return result;
}

cl_kernel clone(cl_kernel original, cl_int* status) {
  cl_kernel made = driver().clCloneKernel(original, status);
  const Lock lock;
  if (const auto found = kernels().find(original); made && found != kernels().end())
    kernels()[made] = Pointers(found->second);
  return made;
}

cl_int release(cl_kernel kernel) {
  if (query<cl_uint>(driver().clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT) == 1U) {
    const Lock lock;
    kernels().erase(kernel);
  }
  return driver().clReleaseKernel(kernel);
}

void describe(Enqueue& launch, cl_kernel kernel) {
  const Lock lock;
  // With system SVM a kernel can follow any address that it gets hold of.
  launch.reaches_any_memory = launch.traits.has_system_svm || state().has_unseen_commands;
  launch.may_wait_for_host = state().shares_live_memory;
  if (launch.reaches_any_memory || launch.may_wait_for_host) launch.start = Enqueue::Start::when_flushed;
  const auto found = kernels().find(kernel);
  if (found == kernels().end()) return;
  for (const auto& [index, address] : found->second.arguments) launch.host.push_back(svm_around(address));
  for (const std::uintptr_t address : found->second.declared) launch.host.push_back(svm_around(address));
}

cl_int launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue launch(queue, count, waits, done);
  describe(launch, kernel);
  return launch.run([&](auto... events) {
    return driver().clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, events...);
  });
}

cl_int launch_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue launch(queue, count, waits, done);
  describe(launch, kernel);
  return launch.run([&](auto... events) { return driver().clEnqueueTask(queue, kernel, events...); });
}

cl_int launch_native(cl_command_queue queue, void (*function)(void*), void* arguments, size_t size,
                     cl_uint object_count, const cl_mem* objects, const void** places, cl_uint count,
                     const cl_event* waits, cl_event* done) {
  Enqueue launch(queue, count, waits, done);
  launch.reaches_any_memory = launch.may_wait_for_host = true;
  launch.start = Enqueue::Start::when_flushed;
  return launch.run([&](auto... events) {
    return driver().clEnqueueNativeKernel(queue, function, arguments, size, object_count, objects, places, events...);
  });
}

}  // namespace

void replace_kernels(cl_icd_dispatch& table) {
  replace<set_svm_argument>(table.clSetKernelArgSVMPointer);
  replace<set_exec_info>(table.clSetKernelExecInfo);
  replace<clone>(table.clCloneKernel);
  replace<release>(table.clReleaseKernel);
  replace<launch_range>(table.clEnqueueNDRangeKernel);
  replace<launch_task>(table.clEnqueueTask);
  replace<launch_native>(table.clEnqueueNativeKernel);
}

}  // namespace clsan::layer::harsh
