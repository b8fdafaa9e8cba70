#include "bench.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

constexpr size_t kGroupSize = 64;
const Workload* last_workload = nullptr;

}  // namespace

void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "workloads: expected that %s\n", what);
  std::_Exit(1);
}

void* new_pages(size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect(pages != MAP_FAILED, "there is address space");
  return pages;
}

double now() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

Bench::Bench() {
  cl_platform_id platform = nullptr;
  expect(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS, "there is an OpenCL platform");
  expect(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr) == CL_SUCCESS, "the platform has a device");
  ok(clGetDeviceInfo(device_, CL_DEVICE_NAME, sizeof name_, name_, nullptr));
  context = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, nullptr);
  queue = new_queue();
}

Bench::~Bench() {
  for (cl_mem buffer : buffers_) ok(clReleaseMemObject(buffer));
  for (cl_command_queue each : queues_) ok(clReleaseCommandQueue(each));
}

cl_command_queue Bench::new_queue(cl_command_queue_properties properties) const {
  cl_int status = CL_SUCCESS;
  cl_command_queue made = clCreateCommandQueue(context, device_, properties, &status);
  ok(status);
  return made;
}

std::vector<cl_command_queue> Bench::new_queues(size_t count) {
  std::vector<cl_command_queue> queues(count);
  std::ranges::generate(queues, [&] { return new_queue(); });
  queues_.insert(queues_.end(), queues.begin(), queues.end());
  return queues;
}

cl_command_queue Bench::new_out_of_order_queue() const {
  cl_command_queue_properties offered = 0;
  ok(clGetDeviceInfo(device_, CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered, nullptr));
  return new_queue(offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

cl_program Bench::new_program(const char* source) const {
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  ok(clBuildProgram(program, 1, &device_, "", nullptr, nullptr));
  return program;
}

cl_mem Bench::new_buffer(size_t bytes, cl_mem_flags flags, void* host) const {
  cl_int status = CL_SUCCESS;
  cl_mem made = clCreateBuffer(context, flags, bytes, host, &status);
  ok(status);
  return made;
}

cl_mem Bench::new_zeroed_buffer(size_t bytes, cl_mem_flags flags) const {
  cl_mem made = new_buffer(bytes, flags);
  fill(queue, made, 0, 0, bytes);
  ok(clFinish(queue));
  return made;
}

std::vector<cl_mem> Bench::new_zeroed_buffers(size_t count, size_t bytes) {
  std::vector<cl_mem> buffers(count);
  std::ranges::generate(buffers, [&] { return new_zeroed_buffer(bytes); });
  buffers_.insert(buffers_.end(), buffers.begin(), buffers.end());
  return buffers;
}

cl_kernel Bench::new_incrementer(cl_mem buffer) {
  if (!program_) program_ = new_program("kernel void increment(global int* ints) { ints[get_global_id(0)] += 1; }");
  cl_kernel kernel = clCreateKernel(program_, "increment", nullptr);
  // PoCL compiles at the first launch, and apart for small and large ranges.
  const size_t sizes[] = {kGroupSize * sizeof(int), size_t{1} << 20};
  for (const size_t bytes : sizes) {
    cl_mem scratch = new_zeroed_buffer(bytes);
    ok(clSetKernelArg(kernel, 0, sizeof scratch, &scratch));
    launch(queue, kernel, bytes);
    ok(clFinish(queue));
    ok(clReleaseMemObject(scratch));
  }
  ok(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  return kernel;
}

void Bench::launch(cl_command_queue on, cl_kernel kernel, size_t bytes, cl_event after, cl_event* done) {
  const size_t items = bytes / sizeof(int);
  ok(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &items, &kGroupSize, after ? 1 : 0, after ? &after : nullptr,
                            done));
}

void Bench::fill(cl_command_queue on, cl_mem buffer, int value, size_t offset, size_t bytes) {
  ok(clEnqueueFillBuffer(on, buffer, &value, sizeof value, offset, bytes, NO_EVENTS));
}

int* Bench::map(cl_command_queue on, cl_mem buffer, cl_map_flags flags, size_t bytes) {
  cl_int status = CL_SUCCESS;
  void* mapped = clEnqueueMapBuffer(on, buffer, CL_TRUE, flags, 0, bytes, NO_EVENTS, &status);
  ok(status);
  return static_cast<int*>(mapped);
}

int Bench::first_int(cl_command_queue on, cl_mem buffer) {
  int value = 0;
  ok(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
  return value;
}

void Bench::wait_and_release(cl_event event) {
  ok(clWaitForEvents(1, &event));
  ok(clReleaseEvent(event));
}

Workload::Workload(const char* group, const char* name, double (*run)(Bench&, size_t))
    : group(group), name(name), run(run), next(last_workload) {
  last_workload = this;
}

const Workload* Workload::first() { return last_workload; }
