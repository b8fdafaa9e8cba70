// Programs, kernels and native kernels.
#include <algorithm>

#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/kernel_code.h"
#include "tests/fake_driver/scheduler.h"

namespace fake {
namespace {

using std::size_t;

cl_program create_program(cl_context context, cl_uint count, const char** strings, const size_t*, cl_int* status) {
  if (!context) return not_made(CL_INVALID_CONTEXT, status);
  if (count == 0 || !strings) return not_made(CL_INVALID_VALUE, status);
  return made(new _cl_program{.context = context}, status);
}

cl_int build(cl_program program, cl_uint, const cl_device_id*, const char* options, void (*notify)(cl_program, void*),
             void* data) {
  if (!program) return CL_INVALID_PROGRAM;
  program->options = options ? options : "";
  if (notify) notify(program, data);
  return CL_SUCCESS;
}

cl_int get_build_info(cl_program program, cl_device_id, cl_program_build_info name, size_t room, void* value,
                      size_t* size_ret) {
  if (!program) return CL_INVALID_PROGRAM;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_PROGRAM_BUILD_OPTIONS: return answer.text(program->options.c_str());
    case CL_PROGRAM_BUILD_LOG: return answer.text("");
    default: return CL_INVALID_VALUE;
  }
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
  if (!program) return not_made(CL_INVALID_PROGRAM, status);
  for (const KernelCode& code : kKernels) {
    if (!name || std::strcmp(name, code.name) != 0) continue;
    return made(new _cl_kernel{.program = program,
                               .code = &code,
                               .buffers = std::vector<cl_mem>(code.buffers),
                               .numbers = std::vector<cl_uint>(code.numbers)},
                status);
  }
  return not_made(CL_INVALID_KERNEL_NAME, status);
}

cl_int get_info(cl_kernel kernel, cl_kernel_info name, size_t room, void* value, size_t* size_ret) {
  if (!kernel) return CL_INVALID_KERNEL;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return answer.text(kernel->code->name);
    case CL_KERNEL_NUM_ARGS: return answer.of(kernel->code->buffers + kernel->code->numbers);
    case CL_KERNEL_PROGRAM: return answer.of(kernel->program.get());
    case CL_KERNEL_CONTEXT: return answer.of(kernel->program->context.get());
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void* value,
                         size_t* size_ret) {
  if (!kernel) return CL_INVALID_KERNEL;
  const KernelCode& code = *kernel->code;
  if (index >= code.buffers + code.numbers) return CL_INVALID_ARG_INDEX;
  if (kernel->program->options.find("-cl-kernel-arg-info") == std::string::npos)
    return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return answer.of<cl_uint>(index < code.buffers ? CL_KERNEL_ARG_ADDRESS_GLOBAL : CL_KERNEL_ARG_ADDRESS_PRIVATE);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return answer.of<cl_uint>(CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_NAME: return answer.text(index < code.buffers ? "uchar*" : "uint");
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return answer.of<cl_bitfield>(index < code.constant_buffers ? CL_KERNEL_ARG_TYPE_CONST : CL_KERNEL_ARG_TYPE_NONE);
    default: return CL_INVALID_VALUE;
  }
}

template <class T>
cl_int set_from(T& argument, size_t size, const void* value) {
  if (size != sizeof argument) return CL_INVALID_ARG_SIZE;
  if (!value) return CL_INVALID_ARG_VALUE;
  std::memcpy(&argument, value, size);
  return CL_SUCCESS;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (!kernel) return CL_INVALID_KERNEL;
  if (index < kernel->buffers.size()) return set_from(kernel->buffers[index], size, value);
  index -= kernel->buffers.size();
  return index < kernel->numbers.size() ? set_from(kernel->numbers[index], size, value) : CL_INVALID_ARG_INDEX;
}

// The kernels take their extent from their arguments, so the number of work-items makes no difference.
cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t*, const size_t*, const size_t*,
              cl_uint count, const cl_event* waits, cl_event* done) {
  if (!kernel) return CL_INVALID_KERNEL;
  std::vector<Ref<_cl_mem>> held;
  std::vector<Byte*> buffers;
  for (cl_mem buffer : kernel->buffers) {
    if (!buffer) return CL_INVALID_KERNEL_ARGS;
    held.emplace_back(buffer);
    buffers.push_back(buffer->device.start);
  }
  const auto work = [held, buffers, numbers = kernel->numbers, run = kernel->code->run] { run(buffers, numbers); };
  return enqueue({queue, count, waits, done}, {CL_COMMAND_NDRANGE_KERNEL, work});
}

cl_int launch_native(cl_command_queue queue, void (*function)(void*), void* arguments, size_t size,
                     cl_uint object_count, const cl_mem* objects, const void** places, cl_uint count,
                     const cl_event* waits, cl_event* done) {
  if (!function || (size == 0) != !arguments || (object_count != 0 && !(arguments && objects && places)))
    return CL_INVALID_VALUE;
  const auto block = arguments ? allocate(size) : nullptr;
  std::copy_n(static_cast<const Byte*>(arguments), size, block.get());
  std::vector<Ref<_cl_mem>> held;
  for (cl_uint index = 0; index < object_count; ++index) {
    if (!objects[index] || objects[index]->is_image()) return CL_INVALID_MEM_OBJECT;
    held.emplace_back(objects[index]);
    const std::ptrdiff_t offset = static_cast<const Byte*>(places[index]) - static_cast<Byte*>(arguments);
    std::memcpy(block.get() + offset, &objects[index]->device.start, sizeof(void*));
  }
  return enqueue({queue, count, waits, done},
                 {CL_COMMAND_NATIVE_KERNEL, [held, block, function] { function(block.get()); }});
}

}  // namespace

void add_kernels(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = create_program;
  table.clBuildProgram = build;
  table.clGetProgramBuildInfo = get_build_info;
  table.clRetainProgram = retain<_cl_program, CL_INVALID_PROGRAM>;
  table.clReleaseProgram = release<_cl_program, CL_INVALID_PROGRAM>;
  table.clCreateKernel = create_kernel;
  table.clGetKernelInfo = get_info;
  table.clGetKernelArgInfo = get_argument_info;
  table.clSetKernelArg = set_argument;
  table.clRetainKernel = retain<_cl_kernel, CL_INVALID_KERNEL>;
  table.clReleaseKernel = release<_cl_kernel, CL_INVALID_KERNEL>;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueNativeKernel = launch_native;
}

}  // namespace fake
