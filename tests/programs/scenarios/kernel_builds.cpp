// However a kernel is built, its twin computes the same and knows its lines. `past` is 1 in the wrong programs.
#include <sys/stat.h>

#include "support/kernels.h"
#include "support/scenario.h"

namespace {

// Launches a kernel (past, out) that sets each int of `out` to `value` if it is right.
void launch_and_check(const Device& cl, cl_kernel kernel, int past, int value) {
  cl_mem out = cl.buffer(0, kGroupBytes);
  launch_group(cl, with(kernel, {past, out}));
  CHECK(past || cl.holds(out, value, 0, kGroupBytes));
}

// Marks for overrun_in_a_macro:
constexpr Source kMacros{HERE, R"(
  #define PASTE(a, b) a##b
  #define STORE(to, at, ...) do { \
      PASTE(o, to)[at] = (__VA_ARGS__); \
    } while (0)
  kernel void run(int past, global TYPE* out) {
  #if defined(WANTED) && !defined(UNWANTED) && defined(__ENDIAN_LITTLE__) && __OPENCL_VERSION__ >= 120
    STORE(ut, get_global_id(0) + past, max(BASE, 1) + (INT_MAX > CHAR_BIT));  // error: kernel-out-of-bounds
  #else
    out[1000] = 0;
  #endif
  })"};

void run_macros(const Device& cl, int past) {
  launch_and_check(cl, kMacros.kernel(cl, "-DTYPE=int -D BASE=(2*3) -DWANTED -cl-mad-enable -Werror"), past, 7);
}

// Marks for overrun_in_a_deleted_header, overrun_in_an_embedded_header:
constexpr Source kHeader{HERE, R"(
  #define FROM_THE_HEADER 5
  static void put(global int* to, int at, int value) {
    to[at] = value;  // error: kernel-out-of-bounds, says "offset 64 of argument 1 'out'"
  })"};

constexpr Source kIncluding{HERE, R"(
  #include "outer.h"
  kernel void run(int past, global int* out) { put(out, get_global_id(0) + past, FROM_THE_HEADER); })"};

void write_header(const char* path, const Source& source) {
  FILE* file = std::fopen(path, "w");
  CHECK(file != nullptr);
  std::fprintf(file, "#line %d \"%s\"\n%s\n", source.line, source.file, source.text);
  CHECK(std::fclose(file) == 0);
}

void run_with_deleted_headers(const Device& cl, int past) {
  char folder[] = "headers-XXXXXX";
  CHECK(mkdtemp(folder) && chdir(folder) == 0 && mkdir("first", 0700) == 0 && mkdir("second", 0700) == 0);
  write_header("first/outer.h", {HERE, "#include <inner.h>"});
  write_header("second/inner.h", kHeader);
  cl_kernel kernel = kIncluding.kernel(cl, "-I first -Isecond");
  CHECK(unlink("first/outer.h") == 0 && unlink("second/inner.h") == 0);
  CHECK(rmdir("first") == 0 && rmdir("second") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
  launch_and_check(cl, kernel, past, 5);
}

// `more` is unsigned because rusticl 22.3 cannot link a unit that has signed arithmetic with one that has none.
constexpr Source kCallingUnit{HERE, R"(
  void put_more(global int* to, int at, uint more);
  kernel void run(int past, global int* out) { put_more(out, get_global_id(0) + past, MORE); })"};

constexpr Source kCalledUnit{HERE, R"(
  #include "put.h"
  void put_more(global int* to, int at, uint more) { put(to, at, FROM_THE_HEADER + more * MORE); })"};

void run_linked(const Device& cl, int past) {
  cl_program header = kHeader.create(cl);
  const char* name = "put.h";
  cl_program units[] = {kCallingUnit.create(cl), kCalledUnit.create(cl)};
  CHECK_CL(clCompileProgram(units[0], 0, nullptr, "-DMORE=2", 0, nullptr, nullptr, nullptr, nullptr));
  CHECK_CL(clCompileProgram(units[1], 0, nullptr, "-DMORE=10", 1, &header, &name, nullptr, nullptr));
  cl_int status = CL_SUCCESS;
  cl_program program = clLinkProgram(cl.context, 1, &cl.device, "", 2, units, nullptr, nullptr, &status);
  check_build(cl, program, status);
  for (cl_program part : {header, units[0], units[1]}) CHECK_CL(clReleaseProgram(part));
  launch_and_check(cl, kernel_of(program), past, 25);
}

// Marks for overrun_in_each_version:
constexpr Source kVersions{HERE, R"(
  kernel void run(int past, global int* out) {
    const int at = get_global_id(0) + past;
  #if __OPENCL_C_VERSION__ == 300
    out[at] = 300;  // error: kernel-out-of-bounds
  #elif __OPENCL_C_VERSION__ == 200
    out[at] = 200;  // error: kernel-out-of-bounds
  #elif __OPENCL_C_VERSION__ == 120
    out[at] = 120;  // error: kernel-out-of-bounds
  #else
    out[at] = 110;  // error: kernel-out-of-bounds
  #endif
  })"};

void run_versions(const Device& cl, int past) {
  launch_and_check(cl, kVersions.kernel(cl, "-cl-std=CL1.1"), past, 110);
  launch_and_check(cl, kVersions.kernel(cl, "-cl-std=CL1.2"), past, 120);
  launch_and_check(cl, kVersions.kernel(cl, "-cl-std=CL2.0"), past, 200);
  launch_and_check(cl, kVersions.kernel(cl, "-cl-std=CL3.0"), past, 300);
}

// Marks for overrun_through_generic_pointers:
constexpr Source kGeneric{HERE, R"(
  void put(int* to, int value) {
    *to = value;  // error: kernel-out-of-bounds, says "local variable 'tile'"
  }
  int get(const int* from) { return *from; }
  kernel void run(int past, global int* out) {
    local int tile[16];
    int own;
    const int i = get_global_id(0);
    put(&own, 200);
    put(tile + i + past, get(&own));
    int* anywhere = out + past;
    anywhere[i] = get(tile + i);  // error: kernel-out-of-bounds, says "argument 1 'out'"
  })"};

void run_generic(const Device& cl, int past) { launch_and_check(cl, kGeneric.kernel(cl, "-cl-std=CL2.0"), past, 200); }

// Marks for overrun_in_a_called_kernel:
constexpr Source kTwoKernels{HERE, R"(
  kernel void inner(int past, global int* out) {
    out[get_global_id(0) + past] = 3;  // error: kernel-out-of-bounds, says "of kernel 'run'"
  }
  kernel void run(int past, global int* out) { inner(past, out); })"};

void run_two_kernels(const Device& cl, int past) {
  cl_program program = kTwoKernels.build(cl);
  launch_and_check(cl, kernel_of(program, "inner"), 0, 3);
  launch_and_check(cl, kernel_of(program), past, 3);
}

constexpr const char* kPlain =
    "kernel void run(int past, global int* out) {\n"
    "  out[get_global_id(0) + past] = 4;\n"
    "}\n";
constexpr const char* kBinaryVariable = "BINARY_FILE";

cl_program build_plain(const Device& cl) {
  const char* source = kPlain;
  cl_program program = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  return program;
}

FILE* open_binary(const char* mode) {
  const char* path = std::getenv(kBinaryVariable);
  FILE* file = path ? std::fopen(path, mode) : nullptr;
  CHECK(file != nullptr);
  return file;
}

cl_kernel saved_kernel(const Device& cl) {
  FILE* file = open_binary("rb");
  struct stat status {};
  CHECK(fstat(fileno(file), &status) == 0);
  const size_t size = status.st_size;
  auto* bytes = static_cast<unsigned char*>(std::malloc(size));
  CHECK(std::fread(bytes, 1, size, file) == size && std::fclose(file) == 0);
  const unsigned char* binary = bytes;
  cl_program program = clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &binary, nullptr, nullptr);
  std::free(bytes);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  return kernel_of(program);
}

}  // namespace

SCENARIO(macros_and_options, kernels) { run_macros(cl, 0); }
SCENARIO(overrun_in_a_macro, kernels) { run_macros(cl, 1); }

SCENARIO(headers_are_deleted_after_the_build, kernels) { run_with_deleted_headers(cl, 0); }
SCENARIO(overrun_in_a_deleted_header, kernels) { run_with_deleted_headers(cl, 1); }

SCENARIO(units_are_compiled_and_linked, kernels) { run_linked(cl, 0); }
SCENARIO(overrun_in_an_embedded_header, kernels) { run_linked(cl, 1); }

SCENARIO(each_version_of_the_language, kernels) { run_versions(cl, 0); }
SCENARIO(overrun_in_each_version, kernels) { run_versions(cl, 1); }

SCENARIO(generic_pointers, kernels) { run_generic(cl, 0); }
SCENARIO(overrun_through_generic_pointers, kernels) { run_generic(cl, 1); }

SCENARIO(kernel_calls_a_kernel, kernels) { run_two_kernels(cl, 0); }
SCENARIO(overrun_in_a_called_kernel, kernels) { run_two_kernels(cl, 1); }

SCENARIO(program_is_built_again_with_other_options, kernels) {
  cl_program program = kVersions.build(cl, "-cl-std=CL1.2");
  cl_kernel first = kernel_of(program);
  launch_and_check(cl, first, 0, 120);
  CHECK_CL(clReleaseKernel(first));
  CHECK_CL(clBuildProgram(program, 0, nullptr, "-cl-std=CL3.0", nullptr, nullptr));
  launch_and_check(cl, kernel_of(program), 0, 300);
}

SCENARIO(program_sees_only_its_own_kernel, kernels, same_output) {
  cl_program program = build_plain(cl);
  cl_kernel kernel = kernel_of(program);
  launch_and_check(cl, kernel, 0, 4);
  cl_uint arguments = 0;
  cl_program owner = nullptr;
  char names[256] = "", source[1024] = "";
  CHECK_CL(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, nullptr));
  CHECK_CL(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof owner, &owner, nullptr));
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, nullptr));
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, nullptr));
  CHECK(owner == program);
  std::printf("%u %s %d\n%s", arguments, names, clSetKernelArg(kernel, 2, sizeof arguments, &arguments), source);
}

SCENARIO(binary_is_saved, driven) {
  cl_program program = build_plain(cl);
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  auto* binary = static_cast<unsigned char*>(std::malloc(size));
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, nullptr));
  FILE* file = open_binary("wb");
  CHECK(std::fwrite(binary, 1, size, file) == size && std::fclose(file) == 0);
  std::free(binary);
}

SCENARIO(saved_binary_is_launched, driven) { launch_and_check(cl, saved_kernel(cl), 0, 4); }
SCENARIO(overrun_in_a_saved_binary, driven) { launch_and_check(cl, saved_kernel(cl), 1, 4); }
