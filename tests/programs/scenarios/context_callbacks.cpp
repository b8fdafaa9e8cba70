// The callbacks of contexts and programs are the program's code, even when they run inside one of its calls.
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS

#include "support/scenario.h"

namespace {

// Runs a lambda once, as a callback with any parameters before its data.
template <typename Body>
class Once {
 public:
  explicit Once(Body body) : body_(body) {}

  template <typename... Ignored>
  static void CL_CALLBACK run(Ignored..., void* erased) {
    auto* self = static_cast<Once*>(erased);
    self->body_();
    self->ended_.set();
  }

  void wait() const { ended_.wait(); }

 private:
  Body body_;
  Latch ended_;
};

cl_context new_context(const Device& cl) { return clCreateContext(nullptr, 1, &cl.device, nullptr, nullptr, nullptr); }

template <typename Body>
void in_context_destructor(cl_context context, Body body) {
  Once once(body);
  CHECK_CL(clSetContextDestructorCallback(context, once.template run<cl_context>, &once));
  CHECK_CL(clReleaseContext(context));
  once.wait();
}

template <typename Body>
void in_program_destructor(const Device& cl, Body body) {
  const char* source = source_of(Kernel::twice);
  cl_program program = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  Once once(body);
  CHECK_CL(clSetProgramReleaseCallback(program, once.template run<cl_program>, &once));
  CHECK_CL(clReleaseProgram(program));
  once.wait();
}

template <typename Body>
void in_error_callback(const Device& cl, Body body) {
  Once once(body);
  cl_context context =
      clCreateContext(nullptr, 1, &cl.device, once.template run<const char*, const void*, size_t>, &once, nullptr);
  CHECK(clCreateBuffer(context, 0, 0, nullptr, nullptr) == nullptr);
  once.wait();
  CHECK_CL(clReleaseContext(context));
}

}  // namespace

SCENARIO(context_destructor_opens_a_gate) {
  cl_mem buffer = cl.buffer(0);
  {
    const Gate gate(cl);
    cl.start_fill(buffer, 1, {.after = gate});
    in_context_destructor(new_context(cl), [&] { gate.open(); });
  }
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(context_destructor_fills_a_mapped_buffer) {
  cl_mem buffer = cl.buffer(0);
  cl.map(buffer, CL_MAP_READ);
  in_context_destructor(new_context(cl), [&] { cl.start_fill(buffer, 1); });  // error: command-on-mapped
}

SCENARIO(context_destructor_frees_the_memory_of_its_commands) {
  cl_context context = new_context(cl);
  cl_command_queue queue = clCreateCommandQueue(context, cl.device, 0, nullptr);
  int* host = heap_ints(0);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  cl.start_fill(buffer, 1, {.on = queue});
  cl.dawdle(queue);
  CHECK_CL(clReleaseMemObject(buffer));
  CHECK_CL(clReleaseCommandQueue(queue));
  in_context_destructor(context, [&] { std::free(host); });
}

SCENARIO(context_destructor_proves_nothing_of_another_context) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  in_context_destructor(new_context(cl), [] {});
  use(results[kMiddle]);  // error: read-not-ready
}

SCENARIO(program_destructor_opens_a_gate, extended) {
  cl_mem buffer = cl.buffer(0);
  {
    const Gate gate(cl);
    cl.start_fill(buffer, 1, {.after = gate});
    in_program_destructor(cl, [&] { gate.open(); });
  }
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(program_destructor_fills_a_mapped_buffer, extended) {
  cl_mem buffer = cl.buffer(0);
  cl.map(buffer, CL_MAP_READ);
  in_program_destructor(cl, [&] { cl.start_fill(buffer, 1); });  // error: command-on-mapped
}

SCENARIO(error_callback_opens_a_gate, extended) {
  cl_mem buffer = cl.buffer(0);
  {
    const Gate gate(cl);
    cl.start_fill(buffer, 1, {.after = gate});
    in_error_callback(cl, [&] { gate.open(); });  // note: call-failed
  }
  CHECK(cl.holds(buffer, 1));
}

SCENARIO(error_callback_fills_a_mapped_buffer, extended) {
  cl_mem buffer = cl.buffer(0);
  cl.map(buffer, CL_MAP_READ);
  const auto fill = [&] {
    cl.start_fill(buffer, 1);  // error: command-on-mapped
  };
  in_error_callback(cl, fill);  // note: call-failed
}
