#include "support/kernels.h"

namespace {

constexpr const char* kProbe = R"(
  typedef struct { int first, second; } Pair;
  kernel void run(int what, global char* data, global int* out, int at, int count, int stride) {
    const int item = get_global_id(0);
    for (int n = item; n < count; n += get_global_size(0)) {
      global char* place = data + at + n * stride;
      switch (what) {
        case 0: out[item] = *place; break;
        case 1: out[item] = *(global int*)place; break;
        case 2: { int4 all = *(global int4*)place; out[item] = all.x; break; }
        case 3: *place = 9; break;
        case 4: *(global int*)place = 9; break;
        case 5: *(global int*)place += 9; break;
        case 6: atomic_add((global int*)place, 9); break;
        case 7: ((global Pair*)out)[n] = *(global Pair*)place; break;
      }
    }
  })";

}  // namespace

cl_program Source::create(const Device& cl) const {
  char directive[1024];
  std::snprintf(directive, sizeof directive, "#line %d \"%s\"\n", line, file);
  const char* parts[] = {directive, text};
  cl_program program = clCreateProgramWithSource(cl.context, 2, parts, nullptr, nullptr);
  CHECK(program != nullptr);
  return program;
}

cl_program Source::build(const Device& cl, const char* options) const {
  cl_program program = create(cl);
  check_build(cl, program, clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
  return program;
}

void check_build(const Device& cl, cl_program program, cl_int status) {
  if (status != CL_SUCCESS && program) {
    char log[16384] = "";
    clGetProgramBuildInfo(program, cl.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr);
    std::fputs(log, stderr);
  }
  CHECK_CL(status);
}

cl_kernel Source::kernel(const Device& cl, const char* options) const { return kernel_of(build(cl, options)); }

cl_kernel kernel_of(cl_program program, const char* name) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  CHECK_CL(status);
  return kernel;
}

cl_kernel with(cl_kernel kernel, std::initializer_list<Argument> arguments) {
  cl_uint index = 0;
  for (const Argument& argument : arguments) {
    switch (argument.way) {
      case Argument::Way::number: CHECK_CL(clSetKernelArg(kernel, index, sizeof(int), &argument.number)); break;
      case Argument::Way::object: CHECK_CL(clSetKernelArg(kernel, index, sizeof(cl_mem), &argument.pointer)); break;
      case Argument::Way::svm: CHECK_CL(clSetKernelArgSVMPointer(kernel, index, argument.pointer)); break;
      case Argument::Way::local: CHECK_CL(clSetKernelArg(kernel, index, argument.bytes, nullptr)); break;
    }
    ++index;
  }
  return kernel;
}

void launch_group(const Device& cl, cl_kernel kernel, How how) {
  how.bytes = kGroupBytes;
  cl.launch(kernel, how);
}

void print_ints(const Device& cl, cl_mem buffer, size_t bytes) {
  int* ints = static_cast<int*>(std::malloc(bytes));
  cl.read(buffer, ints, {.bytes = bytes});
  for (size_t i = 0; i < bytes / sizeof(int); ++i) std::printf("%d ", ints[i]);
  std::puts("");
  std::free(ints);
}

Probe::Probe(const Device& cl) : cl_(cl), kernel_(Source{"probe.cl", 1, kProbe}.kernel(cl)) {}

void Probe::launch(What what, Argument data, Where where, const How& how, cl_mem out) const {
  if (!out) out = cl_.blank_buffer(kGroupBytes);
  launch_group(cl_, with(kernel_, {what, data, out, where.at, where.count, where.stride}), how);
}
