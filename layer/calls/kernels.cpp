// Kernels, their arguments and their launches.
#include "layer/calls/kernels.h"

#include "layer/calls/intercepts.h"
#include "layer/calls/programs.h"
#include "layer/calls/system_svm.h"
#include "layer/command/enqueue.h"
#include "layer/driver/queries.h"
#include "layer/kernels/launch.h"
#include "layer/kernels/program_builds.h"
#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"

namespace clsan::layer {
namespace {

using model::Certainty;
using std::size_t;
using Argument = Kernel::Argument;

// Under the checker's lock.
std::unordered_map<cl_kernel, Kernel>& kernels() {
  static auto* const all = new std::unordered_map<cl_kernel, Kernel>;
  return *all;
}

Kernel* find_kernel(cl_kernel handle) {
  const auto found = kernels().find(handle);
  return found == kernels().end() ? nullptr : &found->second;
}

cl_kernel note_kernel(cl_kernel handle, cl_program program) {
  if (!handle) return nullptr;
  const auto signature = signature_of(handle, program);
  checker().transact([&](Findings&) {
    kernels()[handle] = {.signature = signature,
                         .arguments = std::vector<Argument>(signature->parameters.size()),
                         .builds = builds_of(program)};
  });
  return handle;
}

cl_kernel create(cl_program program, const char* name, cl_int* status) {
  return note_kernel(driver().clCreateKernel(program, name, status), program);
}

cl_int create_all(cl_program program, cl_uint room, cl_kernel* handles, cl_uint* count_ret) {
  cl_uint count = 0;
  const cl_int result = driver().clCreateKernelsInProgram(program, room, handles, count_ret ? count_ret : &count);
  if (result != CL_SUCCESS || !handles) return result;
  for (cl_uint index = 0; index < std::min(room, count_ret ? *count_ret : count); ++index)
    note_kernel(handles[index], program);
  return result;
}

cl_kernel clone(cl_kernel original, cl_int* status) {
  cl_kernel made = driver().clCloneKernel(original, status);
  checker().transact([&](Findings&) {
    if (const Kernel* kernel = made ? find_kernel(original) : nullptr) (kernels()[made] = *kernel).references = 1;
  });
  return made;
}

cl_int retain(cl_kernel handle) {
  checker().transact([&](Findings&) {
    if (Kernel* kernel = find_kernel(handle)) ++kernel->references;
  });
  return driver().clRetainKernel(handle);
}

cl_int release(cl_kernel handle) {
  checker().transact([&](Findings&) {
    if (Kernel* kernel = find_kernel(handle); kernel && --kernel->references == 0) kernels().erase(handle);
  });
  return driver().clReleaseKernel(handle);
}

// A kernel's arguments are set by one thread at a time, so the slot stays valid while the driver is asked.
template <class Find, class Forward>
cl_int set_argument_with(cl_kernel handle, cl_uint index, Find find, Forward forward) {
  Argument previous;
  model::ObjectPtr object;
  bool stale = false;
  {
    const Checker::Lock lock(checker());
    Kernel* kernel = find_kernel(handle);
    if (kernel && index < kernel->arguments.size()) {
      previous = std::exchange(kernel->arguments[index], find(kernel->signature->parameters[index]));
      object = kernel->arguments[index].object;
      stale = object && object->dangling();
    }
  }
  if (stale) {
    const model::Origin& origin = this_origin();
    checker().transact([&](Findings& out) { rules::check_handle(*object, object->name, origin, out); });
  }
  const cl_int result = forward();
  if (result == CL_SUCCESS) return result;
  checker().transact([&](Findings&) {
    if (Kernel* kernel = find_kernel(handle); kernel && index < kernel->arguments.size())
      kernel->arguments[index] = previous;
  });
  return result;
}

// Only what the driver has taken is sure to be readable.
void keep_value(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  std::string bytes(static_cast<const char*>(value ? value : ""), value ? size : 0);
  checker().transact([&](Findings&) {
    Kernel* kernel = find_kernel(handle);
    if (!kernel || index >= kernel->arguments.size()) return;
    Argument& argument = kernel->arguments[index];
    argument.way = value ? Argument::Way::value : Argument::Way::no_value;
    argument.size = size;
    argument.value = std::move(bytes);
  });
}

cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  if (value) const LibraryAccess access(this_call().name(), LibraryAccess::Kind::load, Range::of(value, size));
  const void* const maybe_object = value && size == sizeof(cl_mem) ? answer_in<void*>(value) : nullptr;
  const auto find = [&](const Parameter& parameter) -> Argument {
    const bool may_be_object = maybe_object && parameter.kind != Parameter::Kind::value;
    const model::ObjectPtr object = may_be_object ? checker().model.objects.find(maybe_object) : nullptr;
    if (object && (parameter.kind == Parameter::Kind::memory || !object->dangling()))
      return {object, nullptr, parameter.may_carry_addresses};
    bool leads_anywhere = false;
    if (value && parameter.may_carry_addresses && parameter.kind != Parameter::Kind::memory) {
      watch::hold_fault_signals();
      watch::survive_faults([&] { leads_anywhere = holds_an_address(value, size); });
    }
    return {nullptr, nullptr, leads_anywhere};
  };
  const cl_int result =
      set_argument_with(handle, index, find, [&] { return driver().clSetKernelArg(handle, index, size, value); });
  if (result == CL_SUCCESS && checker().options().kernels) keep_value(handle, index, size, value);
  return result;
}

// Null for plain memory.
model::ObjectPtr svm_block_for(const void* pointer) {
  const auto address = address_of(pointer);
  model::Model& model = checker().model;
  if (model::ObjectPtr block = model.svm_at(address)) return block;
  const model::StoragePtr freed = model.freed_svm.find(Range::of(address, 1));
  // The heap may have given the addresses of a freed block to plain memory since.
  return freed && heap_block_at(address).empty() ? freed->svm_block.lock() : nullptr;
}

cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void* pointer) {
  const auto find = [&](const Parameter& parameter) -> Argument {
    const model::ObjectPtr block = svm_block_for(pointer);
    return {block, pointer, pointer && (!block || parameter.may_carry_addresses), Argument::Way::svm};
  };
  return set_argument_with(handle, index, find,
                           [&] { return driver().clSetKernelArgSVMPointer(handle, index, pointer); });
}

cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
  const cl_int result = driver().clSetKernelExecInfo(handle, name, size, value);
  if (result != CL_SUCCESS) return result;
  const std::string bytes(static_cast<const char*>(value ? value : ""), value ? size : 0);
  checker().transact([&](Findings&) {
    Kernel* kernel = find_kernel(handle);
    if (kernel && checker().options().kernels) kernel->exec_info[name] = bytes;
    if (!kernel || name != CL_KERNEL_EXEC_INFO_SVM_PTRS) return;
    kernel->reachable_svm.clear();
    kernel->declares_system_memory = false;
    for (size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
      const auto* pointer = answer_in<const void*>(&bytes[at]);
      model::ObjectPtr block = svm_block_for(pointer);
      kernel->declares_system_memory |= pointer && !block;
      if (block) kernel->reachable_svm.push_back(std::move(block));
    }
  });
  return result;
}

// With no work-items a launch is only a marker.
template <class Forward>
cl_int launch(cl_command_queue queue, cl_kernel handle, bool has_work_items, Events events, Forward forward) {
  std::optional<Kernel> copy;
  if (has_work_items && checker().options().kernels) {
    checker().transact([&](Findings&) {
      if (const Kernel* kernel = find_kernel(handle)) copy = *kernel;
    });
  }
  if (copy) return launch_checked(queue, handle, *copy, events, forward);
  return Enqueue(queue, events, Enqueue::Kind::kernel)
      .run(
          [&](Request& request) {
            if (const Kernel* kernel = has_work_items ? find_kernel(handle) : nullptr)
              describe_launch(request, *kernel);
          },
          [&](Events e) { return forward(handle, e); });
}

cl_int launch_range(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint count, const cl_event* waits, cl_event* done) {
  const bool runs = global && dimensions <= 3 && std::find(global, global + dimensions, 0) == global + dimensions;
  return launch(queue, handle, runs, {count, waits, done}, [&](cl_kernel kernel, Events e) {
    return driver().clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, e.count, e.waits, e.done);
  });
}

cl_int launch_task(cl_command_queue queue, cl_kernel handle, cl_uint count, const cl_event* waits, cl_event* done) {
  return launch(queue, handle, true, {count, waits, done}, [&](cl_kernel kernel, Events e) {
    return driver().clEnqueueTask(queue, kernel, e.count, e.waits, e.done);
  });
}

// A native kernel is the program's code at a command's place: what it follows is complete when it starts. The driver
// copies the block of arguments, and this travels in front of the program's.
struct alignas(64) NativePrefix {
  void (*function)(void*);
  model::CommandPtr* command;
  bool has_arguments;
};

void run_native(void* block) {
  const auto prefix = answer_in<NativePrefix>(block);
  const std::unique_ptr<model::CommandPtr> command(prefix.command);
  const InCallback in_callback(nullptr);
  checker().transact([&](Findings& out) { checker().passed((*command)->predecessors(), out); });
  prefix.function(prefix.has_arguments ? static_cast<char*>(block) + sizeof prefix : nullptr);
}

cl_int launch_native(cl_command_queue queue, void (*function)(void*), void* arguments, size_t size,
                     cl_uint object_count, const cl_mem* objects, const void** places, cl_uint count,
                     const cl_event* waits, cl_event* done) {
  constexpr size_t kLargestArguments = 1 << 30;
  const bool well_formed = function && (arguments != nullptr) == (size != 0) && size < kLargestArguments &&
                           (object_count != 0) == (objects != nullptr) && (object_count != 0) == (places != nullptr) &&
                           (arguments || object_count == 0);
  if (!well_formed) {
    return driver().clEnqueueNativeKernel(queue, function, arguments, size, object_count, objects, places, count, waits,
                                          done);
  }
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::kernel);
  enqueue.command()->may_reach_any_memory();
  const NativePrefix prefix{function, new model::CommandPtr(enqueue.command()), arguments != nullptr};
  std::vector<char> block(sizeof prefix + size);
  set_answer(block.data(), prefix);
  std::copy_n(static_cast<const char*>(arguments), size, block.data() + sizeof prefix);
  const std::vector handles(objects, objects + object_count);
  std::vector<const void*> moved_places;
  for (cl_uint index = 0; index < object_count; ++index) {
    moved_places.push_back(block.data() + sizeof prefix +
                           (static_cast<const char*>(places[index]) - static_cast<char*>(arguments)));
  }
  const cl_int result = enqueue.run(
      [&](Request& request) {
        for (cl_mem handle : handles) {
          if (const auto object = request.object(handle)) request.whole(object, Certainty::unknown, Certainty::unknown);
        }
      },
      [&](Events e) {
        return driver().clEnqueueNativeKernel(queue, run_native, block.data(), block.size(), object_count, objects,
                                              places ? moved_places.data() : nullptr, e.count, e.waits, e.done);
      },
      [&](Findings&) {
        if (checker().options().kernels) checker().launches.may_wait_for_host(enqueue.command());
      });
  if (result != CL_SUCCESS) delete prefix.command;
  return result;
}

// Null if the object is stale or its bytes are not judged.
model::Access* describe_argument(Request& request, const model::ObjectPtr& object, Certainty reads, Certainty writes) {
  if (object->dangling()) {
    rules::check_handle(*object, object->name, request.command.origin, request.out);
    return nullptr;
  }
  auto& accesses = request.command.accesses;
  const size_t before = accesses.size();
  request.whole(object, object->kernels_read ? reads : Certainty::no, object->kernels_write ? writes : Certainty::no);
  return accesses.size() > before ? &accesses.back() : nullptr;
}

}  // namespace

void describe_launch(Request& request, const Kernel& kernel) {
  request.command.origin.is_launch = true;
  if (kernel.declares_system_memory) request.command.may_reach_any_memory();
  request.command.accesses.reserve(
      std::ranges::count_if(kernel.arguments, [](const Argument& argument) { return argument.object != nullptr; }));
  for (size_t index = 0; index < kernel.arguments.size(); ++index) {
    const Parameter& parameter = kernel.signature->parameters[index];
    const Argument& argument = kernel.arguments[index];
    const model::ObjectPtr& object = argument.object;
    if (argument.leads_anywhere) request.command.may_reach_any_memory();
    model::Access* access = object ? describe_argument(request, object, parameter.reads, parameter.writes) : nullptr;
    if (!access) continue;
    access->argument = {kernel.signature, &parameter.description};
    if (argument.svm_pointer) access->aim = Range::of(argument.svm_pointer, 1) - object->storage->host;
  }
  for (const model::ObjectPtr& block : kernel.reachable_svm) {
    model::Access* access = describe_argument(request, block, Certainty::unknown, Certainty::unknown);
    if (!access) continue;
    access->argument = {kernel.signature, &kernel.signature->declared_svm};
    access->aim = Range{};
  }
}

void describe_recorded_launch(Request& request, cl_kernel handle) {
  const Kernel* kernel = find_kernel(handle);
  if (!kernel) return;
  describe_launch(request, *kernel);
  request.command.origin.is_launch = false;
  if (checker().options().kernels) checker().launches.unchecked(kernel->name(), "it is recorded in a command buffer");
}

void intercept_kernels(cl_icd_dispatch& table) {
  table.clCreateKernel = create;
  table.clCreateKernelsInProgram = create_all;
  table.clCloneKernel = clone;
  table.clRetainKernel = retain;
  table.clReleaseKernel = release;
  table.clSetKernelArg = set_argument;
  table.clSetKernelArgSVMPointer = set_svm_argument;
  table.clSetKernelExecInfo = set_exec_info;
  table.clEnqueueNDRangeKernel = launch_range;
  table.clEnqueueTask = launch_task;
  table.clEnqueueNativeKernel = launch_native;
}

}  // namespace clsan::layer
