// A layer that gives any driver semaphores, revision 0.9.5 of command buffers, USM, GL sharing, a few vendor functions
// and the callbacks that drivers leave out, built from core calls. It does just what the scenarios need.
#include <CL/cl_layer.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/dispatch_update.h"
#include "support/opencl.h"

namespace {

const cl_icd_dispatch* driver;

constexpr cl_name_version kExtensions[] = {
    {CL_MAKE_VERSION(0, 9, 5), "cl_khr_command_buffer"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_khr_semaphore"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_khr_create_command_queue"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_nv_create_buffer"},
    {CL_MAKE_VERSION(1, 0, 0), "cl_intel_unified_shared_memory"},
    {CL_MAKE_VERSION(0, 9, 1), "cl_khr_command_buffer_multi_device"},
    {CL_MAKE_VERSION(0, 9, 2), "cl_khr_command_buffer_mutable_dispatch"},
};

cl_int answer(const void* data, size_t size, size_t room, void* value, size_t* size_ret) {
  if (value && room < size) return CL_INVALID_VALUE;
  if (value) std::memcpy(value, data, size);
  if (size_ret) *size_ret = size;
  return CL_SUCCESS;
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size_ret) {
  if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION) return answer(kExtensions, sizeof kExtensions, room, value, size_ret);
  if (name != CL_DEVICE_EXTENSIONS) return driver->clGetDeviceInfo(device, name, room, value, size_ret);
  std::string names;
  for (const cl_name_version& extension : kExtensions) names.append(extension.name).append(" ");
  return answer(names.c_str(), names.size() + 1, room, value, size_ret);
}

template <typename T>
T* created(T* object, cl_int* error) {
  if (error) *error = CL_SUCCESS;
  return object;
}

template <typename T>
cl_int release(T* object) {
  delete object;
  return CL_SUCCESS;
}

struct Semaphore {
  cl_event signalled = nullptr;
};

Semaphore* create_semaphore(cl_context, const cl_properties*, cl_int* error) { return created(new Semaphore, error); }

cl_int signal_semaphores(cl_command_queue queue, cl_uint count, Semaphore* const* semaphores, const cl_ulong*,
                         cl_uint waits, const cl_event* wait_list, cl_event* done) {
  for (cl_uint i = 0; i < count; ++i) {
    CHECK_CL(driver->clEnqueueMarkerWithWaitList(queue, waits, wait_list, &semaphores[i]->signalled));
  }
  return driver->clEnqueueMarkerWithWaitList(queue, waits, wait_list, done);
}

cl_int wait_for_semaphores(cl_command_queue queue, cl_uint count, Semaphore* const* semaphores, const cl_ulong*,
                           cl_uint waits, const cl_event* wait_list, cl_event* done) {
  std::vector<cl_event> events(wait_list, wait_list + waits);
  for (cl_uint i = 0; i < count; ++i) events.push_back(semaphores[i]->signalled);
  const cl_int status = driver->clEnqueueMarkerWithWaitList(queue, events.size(), events.data(), done);
  for (cl_uint i = 0; i < count; ++i) driver->clReleaseEvent(semaphores[i]->signalled);
  return status;
}

struct Recorded {
  size_t queue;
  std::vector<cl_uint> after;
  std::function<cl_int(cl_command_queue)> enqueue;
};

// A sync point is the index of a command.
struct Recording {
  std::vector<cl_command_queue> queues;
  std::deque<Recorded> commands;

  cl_int add(cl_command_queue queue, cl_uint waits, const cl_uint* wait_list, cl_uint* point,
             std::function<cl_int(cl_command_queue)> enqueue) {
    const size_t index = queue ? std::find(queues.begin(), queues.end(), queue) - queues.begin() : 0;
    commands.push_back({index, {wait_list, wait_list + waits}, std::move(enqueue)});
    if (point) *point = commands.size() - 1;
    return CL_SUCCESS;
  }
};

Recording* create_recording(cl_uint count, const cl_command_queue* queues, const cl_properties*, cl_int* error) {
  return created(new Recording{{queues, queues + count}}, error);
}

Recording* remap(Recording* original, cl_bool, cl_uint count, const cl_command_queue* queues, cl_uint, void* const*,
                 void**, cl_int* error) {
  return created(new Recording{{queues, queues + count}, original->commands}, error);
}

cl_int record_fill(Recording* into, cl_command_queue queue, const cl_properties*, cl_mem to, const char* pattern,
                   size_t pattern_size, size_t offset, size_t bytes, cl_uint waits, const cl_uint* wait_list,
                   cl_uint* point, void*) {
  return into->add(queue, waits, wait_list, point, [=, copy = std::string(pattern, pattern_size)](cl_command_queue on) {
    return driver->clEnqueueFillBuffer(on, to, copy.data(), copy.size(), offset, bytes, NO_EVENTS);
  });
}

cl_int record_copy(Recording* into, cl_command_queue queue, const cl_properties*, cl_mem from, cl_mem to,
                   size_t from_offset, size_t to_offset, size_t bytes, cl_uint waits, const cl_uint* wait_list,
                   cl_uint* point, void*) {
  return into->add(queue, waits, wait_list, point, [=](cl_command_queue on) {
    return driver->clEnqueueCopyBuffer(on, from, to, from_offset, to_offset, bytes, NO_EVENTS);
  });
}

cl_int record_svm_copy(Recording* into, cl_command_queue queue, const cl_properties*, void* to, const void* from,
                       size_t bytes, cl_uint waits, const cl_uint* wait_list, cl_uint* point, void*) {
  return into->add(queue, waits, wait_list, point, [=](cl_command_queue on) {
    return driver->clEnqueueSVMMemcpy(on, CL_FALSE, to, from, bytes, NO_EVENTS);
  });
}

cl_int record_launch(Recording* into, cl_command_queue queue, const cl_properties*, cl_kernel kernel,
                     cl_uint dimensions, const size_t*, const size_t* items, const size_t* group, cl_uint waits,
                     const cl_uint* wait_list, cl_uint* point, cl_kernel* mutable_handle) {
  CHECK(dimensions == 1);
  cl_kernel clone = driver->clCloneKernel(kernel, nullptr);
  if (mutable_handle) *mutable_handle = clone;
  return into->add(queue, waits, wait_list, point, [clone, items = *items, group = *group](cl_command_queue on) {
    return driver->clEnqueueNDRangeKernel(on, clone, 1, nullptr, &items, &group, NO_EVENTS);
  });
}

cl_int record_barrier(Recording* into, cl_command_queue queue, const cl_properties*, cl_uint waits,
                      const cl_uint* wait_list, cl_uint* point, void*) {
  return into->add(queue, waits, wait_list, point,
                   [](cl_command_queue on) { return driver->clEnqueueBarrierWithWaitList(on, NO_EVENTS); });
}

cl_int update(Recording*, cl_uint count, const cl_uint*, const DispatchUpdate* const* updates) {
  for (cl_uint i = 0; i < count; ++i) {
    for (cl_uint j = 0; j < updates[i]->argument_count; ++j) {
      const auto [index, size, value] = updates[i]->arguments[j];
      CHECK_CL(driver->clSetKernelArg(static_cast<cl_kernel>(updates[i]->command), index, size, value));
    }
  }
  return CL_SUCCESS;
}

cl_int finalize(Recording* recording) { return recording ? CL_SUCCESS : CL_INVALID_VALUE; }

cl_int replay(cl_uint, cl_command_queue*, Recording* recording, cl_uint waits, const cl_event* wait_list,
              cl_event* done) {
  std::vector<cl_event> ends;
  for (const Recorded& command : recording->commands) {
    cl_command_queue queue = recording->queues[command.queue];
    std::vector<cl_event> after(wait_list, wait_list + waits);
    for (const cl_uint point : command.after) after.push_back(ends[point]);
    if (!after.empty()) CHECK_CL(driver->clEnqueueBarrierWithWaitList(queue, after.size(), after.data(), nullptr));
    CHECK_CL(command.enqueue(queue));
    CHECK_CL(driver->clEnqueueMarkerWithWaitList(queue, 0, nullptr, &ends.emplace_back()));
    CHECK_CL(driver->clFlush(queue));
  }
  const cl_int status = driver->clEnqueueMarkerWithWaitList(recording->queues[0], ends.size(), ends.data(), done);
  for (cl_event end : ends) driver->clReleaseEvent(end);
  return status;
}

// USM is SVM here.
std::vector<cl_command_queue> all_queues;

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* error) {
  cl_command_queue queue = driver->clCreateCommandQueue(context, device, properties, error);
  if (queue && driver->clRetainCommandQueue(queue) == CL_SUCCESS) all_queues.push_back(queue);
  return queue;
}

void* allocate_on_host(cl_context context, const cl_properties*, size_t bytes, cl_uint alignment, cl_int* error) {
  return created(driver->clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, alignment), error);
}

void* allocate(cl_context context, cl_device_id, const cl_properties*, size_t bytes, cl_uint alignment, cl_int* error) {
  return allocate_on_host(context, nullptr, bytes, alignment, error);
}

cl_int free_now(cl_context context, void* pointer) {
  driver->clSVMFree(context, pointer);
  return CL_SUCCESS;
}

cl_int finish_all() {
  for (cl_command_queue queue : all_queues) CHECK_CL(driver->clFinish(queue));
  return CL_SUCCESS;
}

cl_int free_when_unused(cl_context context, void* pointer) {
  finish_all();
  return free_now(context, pointer);
}

cl_int set_bytes(cl_command_queue queue, void* pointer, cl_int value, size_t bytes, cl_uint waits,
                 const cl_event* wait_list, cl_event* done) {
  const auto byte = static_cast<cl_uchar>(value);
  return driver->clEnqueueSVMMemFill(queue, pointer, &byte, 1, bytes, waits, wait_list, done);
}

cl_int take_hint(cl_command_queue queue, const void*, size_t, cl_bitfield, cl_uint waits, const cl_event* wait_list,
                 cl_event* done) {
  return driver->clEnqueueMarkerWithWaitList(queue, waits, wait_list, done);
}

cl_int set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void* value) {
  const bool is_for_usm = name >= CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
  return is_for_usm ? CL_SUCCESS : driver->clSetKernelExecInfo(kernel, name, size, value);
}

// Every GL buffer is a megabyte of sevens.
cl_mem create_from_gl(cl_context context, cl_mem_flags flags, cl_GLuint, cl_int* error) {
  std::vector<int> sevens(1 << 18, 7);
  return driver->clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sevens.size() * sizeof(int), sevens.data(),
                                error);
}

cl_int share_with_gl(cl_command_queue queue, cl_uint, const cl_mem*, cl_uint waits, const cl_event* wait_list,
                     cl_event* done) {
  return driver->clEnqueueMarkerWithWaitList(queue, waits, wait_list, done);
}

cl_mem create_nv_buffer(cl_context context, cl_mem_flags flags, cl_bitfield, size_t bytes, void* host, cl_int* error) {
  return driver->clCreateBuffer(context, flags, bytes, host, error);
}

std::function<void()> on_next_program_release;
std::function<void()> on_refused_buffer;

cl_int set_program_release_callback(cl_program program, void (*notify)(cl_program, void*), void* data) {
  on_next_program_release = [=] { notify(program, data); };
  return CL_SUCCESS;
}

cl_int release_program(cl_program program) {
  if (const auto notify = std::exchange(on_next_program_release, nullptr)) notify();
  return driver->clReleaseProgram(program);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  if (notify) on_refused_buffer = [=] { notify("no buffer", nullptr, 0, data); };
  return driver->clCreateContext(properties, count, devices, nullptr, nullptr, status);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  cl_mem made = driver->clCreateBuffer(context, flags, size, host, status);
  if (!made && on_refused_buffer) on_refused_buffer();
  return made;
}

// A scenario turns these faults on through its environment.
template <auto function, typename... Arguments>
cl_int lenient(Arguments... arguments) {
  return std::getenv("DRIVER_ACCEPTS_ANYTHING") ? CL_SUCCESS : (driver->*function)(arguments...);
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t* origin,
                const size_t* region, size_t* row_pitch, size_t* slice_pitch, cl_uint waits, const cl_event* wait_list,
                cl_event* done, cl_int* status) {
  size_t lost[2];
  const bool loses = std::getenv("DRIVER_SETS_NO_PITCH") != nullptr;
  return driver->clEnqueueMapImage(queue, image, blocking, flags, origin, region, loses ? &lost[0] : row_pitch,
                                   loses ? &lost[1] : slice_pitch, waits, wait_list, done, status);
}

template <typename Function>
void* address(Function* function) {
  return reinterpret_cast<void*>(function);
}

void* find_extension_function(cl_platform_id platform, const char* name) {
  const std::pair<std::string_view, void*> functions[] = {
      {"clCreateSemaphoreWithPropertiesKHR", address(create_semaphore)},
      {"clEnqueueSignalSemaphoresKHR", address(signal_semaphores)},
      {"clEnqueueWaitSemaphoresKHR", address(wait_for_semaphores)},
      {"clReleaseSemaphoreKHR", address(release<Semaphore>)},
      {"clCreateCommandBufferKHR", address(create_recording)},
      {"clCommandFillBufferKHR", address(record_fill)},
      {"clCommandCopyBufferKHR", address(record_copy)},
      {"clCommandNDRangeKernelKHR", address(record_launch)},
      {"clCommandBarrierWithWaitListKHR", address(record_barrier)},
      {"clFinalizeCommandBufferKHR", address(finalize)},
      {"clEnqueueCommandBufferKHR", address(replay)},
      {"clReleaseCommandBufferKHR", address(release<Recording>)},
      {"clCreateBufferNV", address(create_nv_buffer)},
      {"clCreateCommandQueueWithPropertiesKHR", address(driver->clCreateCommandQueueWithProperties)},
      {"clCommandSVMMemcpyKHR", address(record_svm_copy)},
      {"clUpdateMutableCommandsKHR", address(update)},
      {"clRemapCommandBufferKHR", address(remap)},
      {"clHostMemAllocINTEL", address(allocate_on_host)},
      {"clDeviceMemAllocINTEL", address(allocate)},
      {"clSharedMemAllocINTEL", address(allocate)},
      {"clMemFreeINTEL", address(free_now)},
      {"clMemBlockingFreeINTEL", address(free_when_unused)},
      {"clSetKernelArgMemPointerINTEL", address(driver->clSetKernelArgSVMPointer)},
      {"clEnqueueMemcpyINTEL", address(driver->clEnqueueSVMMemcpy)},
      {"clEnqueueMemFillINTEL", address(driver->clEnqueueSVMMemFill)},
      {"clEnqueueMemsetINTEL", address(set_bytes)},
      {"clEnqueueMigrateMemINTEL", address(take_hint)},
      {"clEnqueueMemAdviseINTEL", address(take_hint)},
      // clsan knows none of these.
      {"clEnqueueCopyTEST", address(driver->clEnqueueSVMMemcpy)},
      {"clEnqueueFillTEST", address(driver->clEnqueueFillBuffer)},
      {"clEnqueueMapTEST", address(driver->clEnqueueMapBuffer)},
      {"clWaitForEventsTEST", address(driver->clWaitForEvents)},
      {"clFinishAllTEST", address(finish_all)},
      {"clCreateBufferTEST", address(driver->clCreateBuffer)},
      {"clSetKernelArgTEST", address(driver->clSetKernelArg)},
      {"clCommandFillTEST", address(record_fill)},
  };
  for (const auto& [known, function] : functions) {
    if (known == name) return function;
  }
  return driver->clGetExtensionFunctionAddressForPlatform(platform, name);
}

}  // namespace

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries, const cl_icd_dispatch** own) {
  static cl_icd_dispatch table;
  driver = target;
  table.clGetDeviceInfo = get_device_info;
  table.clGetExtensionFunctionAddressForPlatform = find_extension_function;
  table.clSetProgramReleaseCallback = set_program_release_callback;
  table.clReleaseProgram = release_program;
  table.clCreateContext = create_context;
  table.clCreateBuffer = create_buffer;
  table.clCreateCommandQueue = create_queue;
  table.clSetKernelExecInfo = set_exec_info;
  table.clCreateFromGLBuffer = create_from_gl;
  table.clEnqueueAcquireGLObjects = share_with_gl;
  table.clEnqueueReleaseGLObjects = share_with_gl;
  table.clEnqueueMapImage = map_image;
  table.clSetKernelArg = lenient<&cl_icd_dispatch::clSetKernelArg>;
  table.clSetKernelArgSVMPointer = lenient<&cl_icd_dispatch::clSetKernelArgSVMPointer>;
  table.clEnqueueNDRangeKernel = lenient<&cl_icd_dispatch::clEnqueueNDRangeKernel>;
  *own_entries = std::min<cl_uint>(entries, sizeof table / sizeof(void*));
  *own = &table;
  return CL_SUCCESS;
}
