// Which arguments of a kernel count as written, however the kernel is spelled and built.
#include "support/scenario.h"

namespace {

constexpr const char* kThroughOffsets = R"(
  kernel void run(global int* in_base, global int* out_base) {
    global int* in = (global int*)((global char*)in_base + get_global_offset(0));
    global int* out = (global int*)((global char*)out_base + get_global_offset(0));
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
  })";

constexpr const char* kThroughFunctions = R"(
  int get(global int* at) { return *at; }
  void put(global int* at, int value) { *at = value; }
  kernel void run(global int* in, global int* out) { put(out + get_global_id(0), 2 * get(&in[get_global_id(0)])); })";

constexpr const char* kToAMacro =
    "kernel void run(global int* in, global int* out) { TARGET[get_global_id(0)] = 2 * in[get_global_id(0)]; }";

cl_program built(const Device& cl, const char* source, const char* options = "") {
  cl_program program = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  CHECK_CL(clBuildProgram(program, 1, &cl.device, options, nullptr, nullptr));
  return program;
}

cl_program linked(const Device& cl, const char* source, const char* compile_options, const char* link_options) {
  cl_program unit = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  CHECK_CL(clCompileProgram(unit, 1, &cl.device, compile_options, 0, nullptr, nullptr, nullptr, nullptr));
  return clLinkProgram(cl.context, 1, &cl.device, link_options, 1, &unit, nullptr, nullptr, nullptr);
}

cl_program reloaded(const Device& cl, cl_program original) {
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  const auto* binary = static_cast<unsigned char*>(std::malloc(size));
  CHECK_CL(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, nullptr));
  cl_program program = clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &binary, nullptr, nullptr);
  CHECK_CL(clBuildProgram(program, 1, &cl.device, "", nullptr, nullptr));
  return program;
}

cl_kernel kernel_of(cl_program program, cl_mem in, cl_mem out) {
  cl_kernel kernel = clCreateKernel(program, "run", nullptr);
  CHECK_CL(clSetKernelArg(kernel, 0, sizeof in, &in));
  CHECK_CL(clSetKernelArg(kernel, 1, sizeof out, &out));
  return kernel;
}

// A pending launch, and a queue that is not ordered with it.
struct Launched {
  cl_mem in;
  cl_mem out;
  How elsewhere;

  Launched(const Device& cl, cl_program program) : in(cl.buffer(1)), out(cl.buffer(0)), elsewhere{cl.new_queue()} {
    cl.launch(kernel_of(program, in, out));
  }
};

void share_the_input(const Device& cl, cl_program program) {
  const Launched launch(cl, program);
  cl.read(launch.in, heap_ints(0), launch.elsewhere);
  CHECK(cl.holds(launch.out, 2));
}

}  // namespace

SCENARIO(input_behind_an_offset_is_shared) { share_the_input(cl, built(cl, kThroughOffsets)); }

SCENARIO(output_behind_an_offset_races) {
  const Launched launch(cl, built(cl, kThroughOffsets));
  int* to = heap_ints(0);
  cl.read(launch.out, to, launch.elsewhere);  // warning: command-race, says "(kernel 'run', argument 1 'out_base', "
}

SCENARIO(input_of_a_function_is_shared) { share_the_input(cl, built(cl, kThroughFunctions)); }

SCENARIO(output_of_a_function_races) {
  const Launched launch(cl, built(cl, kThroughFunctions));
  cl.read(launch.out, heap_ints(0), launch.elsewhere);  // warning: command-race, says "which its source stores to"
}

SCENARIO(input_beside_a_build_option_is_shared) { share_the_input(cl, built(cl, kToAMacro, "-D TARGET=out")); }

SCENARIO(output_named_by_a_build_option_races) {
  const Launched launch(cl, built(cl, kToAMacro, "-DTARGET=out"));
  cl.read(launch.out, heap_ints(0), launch.elsewhere);  // warning: command-race, says "'out', which is not const"
}

SCENARIO(input_of_a_linked_kernel_is_shared) { share_the_input(cl, linked(cl, kToAMacro, "-DTARGET=out", "")); }

SCENARIO(output_of_a_linked_kernel_races) {
  const Launched launch(cl, linked(cl, kToAMacro, "-DTARGET=out", ""));
  cl.read(launch.out, heap_ints(0), launch.elsewhere);  // warning: command-race
}

SCENARIO(output_of_a_kernel_linked_without_options_races) {
  const Launched launch(cl, linked(cl, kThroughOffsets, nullptr, nullptr));
  cl.read(launch.out, heap_ints(0), launch.elsewhere);  // warning: command-race
}

SCENARIO(unmarked_input_of_a_binary_is_shared) { share_the_input(cl, reloaded(cl, built(cl, kThroughOffsets))); }

SCENARIO(output_of_a_binary_with_a_const_input_races, pocl_only) {
  const Launched launch(cl, reloaded(cl, cl.build(Kernel::twice)));
  cl.read(launch.out, heap_ints(0), launch.elsewhere);  // warning: command-race
}

// Every driver that these tests use gives them for a build with no options.
SCENARIO(argument_names_are_not_hidden) {
  cl_kernel kernel = clCreateKernel(built(cl, kThroughFunctions, nullptr), "run", nullptr);
  char name[16] = {};
  CHECK_CL(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_NAME, sizeof name, name, nullptr));
  CHECK(std::strcmp(name, "out") == 0);
}
