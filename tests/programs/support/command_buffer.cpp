#include "support/command_buffer.h"

namespace {

constexpr void* kNone = nullptr;

bool recording_takes_properties(cl_device_id device) {
  cl_name_version extensions[256] = {};
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof extensions, extensions, nullptr);
  for (const cl_name_version& extension : extensions) {
    if (std::strcmp(extension.name, "cl_khr_command_buffer") == 0) return extension.version >= CL_MAKE_VERSION(0, 9, 5);
  }
  require(false, "cl_khr_command_buffer");
  return false;
}

}  // namespace

template <typename Result, typename... Arguments>
Result CommandBuffer::call(const char* name, Arguments... arguments) const {
  void* function = clGetExtensionFunctionAddressForPlatform(platform_, name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <typename... Arguments>
void CommandBuffer::record(const char* name, Arguments... arguments) const {
  CHECK_CL(takes_properties_ ? call(name, handle_, kNone, kNone, arguments..., 0U, kNone, kNone, kNone)
                             : call(name, handle_, kNone, arguments..., 0U, kNone, kNone, kNone));
}

CommandBuffer::CommandBuffer(const Device& cl, cl_command_queue queue)
    : platform_(cl.platform),
      takes_properties_(recording_takes_properties(cl.device)),
      handle_(call<void*>("clCreateCommandBufferKHR", 1U, &queue, kNone, kNone)) {
  CHECK(handle_ != nullptr);
}

CommandBuffer::~CommandBuffer() { CHECK_CL(call("clReleaseCommandBufferKHR", handle_)); }

void CommandBuffer::record_fill(cl_mem to, int value) const {
  record("clCommandFillBufferKHR", to, &value, sizeof value, size_t{0}, kBytes);
}

void CommandBuffer::record_copy(cl_mem from, cl_mem to, size_t offset, size_t bytes) const {
  record("clCommandCopyBufferKHR", from, to, offset, offset, bytes);
}

void CommandBuffer::record_launch(cl_kernel kernel) const {
  const size_t group = 16;
  // This one has had its properties parameter in every revision.
  CHECK_CL(call("clCommandNDRangeKernelKHR", handle_, kNone, kNone, kernel, 1U, kNone, &kCount, &group, 0U, kNone,
                kNone, kNone));
}

void CommandBuffer::record_barrier() const { record("clCommandBarrierWithWaitListKHR"); }

void CommandBuffer::finalize() const { CHECK_CL(call("clFinalizeCommandBufferKHR", handle_)); }

void CommandBuffer::enqueue(cl_event after, Event* done) const {
  CHECK_CL(call("clEnqueueCommandBufferKHR", 0U, kNone, handle_, after ? 1U : 0U, after ? &after : nullptr,
                done ? &done->handle : nullptr));
}
