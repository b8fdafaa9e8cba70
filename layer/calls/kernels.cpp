// Kernels, their arguments and their launches.
#include "layer/calls/kernels.h"

#include "layer/calls/argument_flaws.h"
#include "layer/calls/intercepts.h"
#include "layer/calls/programs.h"
#include "layer/calls/svm.h"
#include "layer/calls/system_svm.h"
#include "layer/command/enqueue.h"
#include "layer/driver/queries.h"
#include "layer/kernels/launch.h"
#include "layer/kernels/program_builds.h"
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

cl_kernel note_kernel(cl_kernel handle, cl_program program) {
  if (!handle) return nullptr;
  const auto signature = signature_of(handle, program);
  checker().transact([&](Findings&) {
    kernels()[handle] = {.signature = signature,
                         .arguments = std::vector<Argument>(signature->parameters.size()),
                         .setters = std::make_shared<Setters>(signature->parameters.size()),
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
    const Kernel* kernel = made ? find_kernel(original) : nullptr;
    if (!kernel) return;
    Kernel& copy = kernels()[made] = *kernel;
    copy.references = 1;
    copy.setters = std::make_shared<Setters>(copy.arguments.size());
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

// What a call makes of an argument, before the driver has seen it.
struct Setting {
  Argument argument;
  const model::Clause* flaw = nullptr;
};

void report_flaw(const model::Clause& flaw, const Signature& signature, cl_uint index, size_t size) {
  std::string detail;
  if (index < signature.parameters.size()) {
    const Parameter& parameter = signature.parameters[index];
    detail = fmt::format(" (kernel '{}', {}", parameter.description.kernel, rules::name_of(parameter.description));
    if (&flaw == &clause::kArgumentSize)
      detail +=
          fmt::format(", {} in place of {}", rules::amount(size), parameter.size ? parameter.size : sizeof(cl_mem));
    detail += ")";
  }
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) { rules::report_accepted_flaw(flaw, origin, out, detail); });
}

// `bytes` tell one value from another. They are read only if the driver takes them.
template <class Find, class Forward>
cl_int set_argument_with(cl_kernel handle, cl_uint index, const void* bytes, size_t size, Find find, Forward forward) {
  Argument previous;
  model::ObjectPtr stale;
  const model::Clause* flaw = nullptr;
  std::shared_ptr<const Signature> signature;  // only if there is something to report
  std::shared_ptr<Setters> setters;
  bool is_alone = true;
  {
    const Checker::Lock lock(checker());
    if (Kernel* kernel = find_kernel(handle)) {
      Setting setting = find(*kernel->signature);
      flaw = setting.flaw;
      if (setting.argument.object && setting.argument.object->dangling()) stale = setting.argument.object;
      if (index < kernel->arguments.size())
        previous = std::exchange(kernel->arguments[index], std::move(setting.argument));
      setters = kernel->setters;
      is_alone = setters->enter();
      if (flaw || !is_alone) signature = kernel->signature;
    }
  }
  if (stale || !is_alone) {
    const model::Origin& origin = this_origin();
    checker().transact([&](Findings& out) {
      if (stale) rules::check_handle(*stale, stale->name, origin, out);
      if (!is_alone) rules::report_simultaneous_arguments(signature->declared_svm.kernel, origin, out);
    });
  }
  const cl_int result = forward();
  if (!setters) return result;
  if (result == CL_SUCCESS) {
    const bool is_readable = bytes && !flaw;
    setters->leave(index, is_readable ? std::hash<std::string_view>()({static_cast<const char*>(bytes), size}) : size);
    if (flaw && !stale) report_flaw(*flaw, *signature, index, size);
    return result;
  }
  setters->leave(index, std::nullopt);
  checker().transact([&](Findings&) {
    if (Kernel* kernel = find_kernel(handle); kernel && index < kernel->arguments.size())
      kernel->arguments[index] = previous;
  });
  return result;
}

// Only what the driver has taken is sure to be readable.
void keep_value(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  auto bytes = value ? std::make_shared<const std::string>(static_cast<const char*>(value), size) : nullptr;
  checker().transact([&](Findings&) {
    Kernel* kernel = find_kernel(handle);
    if (!kernel || index >= kernel->arguments.size()) return;
    Argument& argument = kernel->arguments[index];
    argument.size = size;
    argument.value = std::move(bytes);
  });
}

Argument argument_for(const Parameter& parameter, const void* maybe_object, size_t size, const void* value) {
  const Argument::Way way = value ? Argument::Way::value : Argument::Way::no_value;
  const bool may_be_object = maybe_object && parameter.kind != Parameter::Kind::value;
  const model::ObjectPtr object = may_be_object ? checker().model.objects.find(maybe_object) : nullptr;
  if (object && (parameter.kind == Parameter::Kind::memory || !object->dangling()))
    return {object, nullptr, parameter.may_carry_addresses, way};
  bool leads_anywhere = false;
  if (value && parameter.may_carry_addresses && parameter.kind != Parameter::Kind::memory) {
    watch::hold_fault_signals();
    watch::survive_faults([&] { leads_anywhere = holds_an_address(value, size); });
  }
  return {nullptr, nullptr, leads_anywhere, way};
}

cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  if (value) const LibraryAccess access(this_call().name(), LibraryAccess::Kind::load, Range::of(value, size));
  const void* const maybe_object = value && size == sizeof(cl_mem) ? answer_in<void*>(value) : nullptr;
  const auto find = [&](const Signature& signature) {
    Setting setting;
    if (index < signature.parameters.size())
      setting.argument = argument_for(signature.parameters[index], maybe_object, size, value);
    setting.flaw = flaw_of_argument(signature, index, size, value ? std::optional(maybe_object) : std::nullopt,
                                    setting.argument.object.get());
    return setting;
  };
  const cl_int result = set_argument_with(handle, index, value, size, find,
                                          [&] { return driver().clSetKernelArg(handle, index, size, value); });
  if (result == CL_SUCCESS && checker().options().kernels) keep_value(handle, index, size, value);
  return result;
}

// Null for plain memory.
model::ObjectPtr svm_block_for(const void* pointer) {
  if (model::ObjectPtr block = checker().model.svm_at(address_of(pointer))) return block;
  const model::StoragePtr freed = surely_freed_svm_at(pointer);
  return freed ? freed->svm_block.lock() : nullptr;
}

Argument pointer_argument(const Signature& signature, cl_uint index, const void* pointer) {
  const model::ObjectPtr block = svm_block_for(pointer);
  const bool may_carry_addresses =
      index < signature.parameters.size() && signature.parameters[index].may_carry_addresses;
  return {block, pointer, pointer && (!block || may_carry_addresses), Argument::Way::svm};
}

cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void* pointer) {
  const auto find = [&](const Signature& signature) {
    Setting setting{pointer_argument(signature, index, pointer)};
    setting.flaw = flaw_of_svm_argument(signature, index, pointer, setting.argument.object.get());
    return setting;
  };
  return set_argument_with(handle, index, &pointer, sizeof pointer, find,
                           [&] { return driver().clSetKernelArgSVMPointer(handle, index, pointer); });
}

cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
  const LibraryAccess access(this_call().name(), LibraryAccess::Kind::load, Range::of(value, value ? size : 0));
  const cl_int result = driver().clSetKernelExecInfo(handle, name, size, value);
  if (result != CL_SUCCESS) return result;
  const std::string bytes(static_cast<const char*>(value ? value : ""), value ? size : 0);
  checker().transact([&](Findings&) {
    if (Kernel* kernel = find_kernel(handle)) change_exec_info(*kernel, name, bytes);
  });
  return result;
}

// With no work-items a launch is only a marker.
template <class Forward>
cl_int launch(cl_command_queue queue, cl_kernel handle, const Grid& grid, Events events, Forward forward) {
  const bool has_work_items = grid.has_work_items;
  if (has_work_items && checker().options().kernels) {
    std::optional<Kernel> copy;
    checker().transact([&](Findings&) {
      if (const Kernel* kernel = find_kernel(handle)) copy = *kernel;
    });
    if (copy) return launch_checked(queue, handle, *copy, grid, events, forward);
  }
  return Enqueue(queue, events, Enqueue::Kind::kernel)
      .run(
          [&](Request& request) {
            if (const Kernel* kernel = has_work_items ? find_kernel(handle) : nullptr)
              describe_launch(request, *kernel, grid);
          },
          [&](Events e) { return forward(handle, e); });
}

Grid grid_of(cl_uint dimensions, const size_t* offset, const size_t* global, const size_t* local) {
  Grid grid{.has_work_items = global && dimensions <= 3, .has_no_dimensions = dimensions == 0};
  for (cl_uint axis = 0; grid.has_work_items && axis < dimensions; ++axis) {
    grid.has_work_items = global[axis] != 0;
    grid.overflows |= offset && global[axis] > SIZE_MAX - offset[axis];
    grid.is_uneven |= local && local[axis] != 0 && global[axis] % local[axis] != 0;
  }
  return grid;
}

cl_int launch_range(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint count, const cl_event* waits, cl_event* done) {
  const Grid grid = grid_of(dimensions, offset, global, local);
  return launch(queue, handle, grid, {count, waits, done}, [&](cl_kernel kernel, Events e) {
    return driver().clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, e.count, e.waits, e.done);
  });
}

cl_int launch_task(cl_command_queue queue, cl_kernel handle, cl_uint count, const cl_event* waits, cl_event* done) {
  return launch(queue, handle, {}, {count, waits, done}, [&](cl_kernel kernel, Events e) {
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
          if (const auto& object = request.object(handle))
            request.whole(object, Certainty::unknown, Certainty::unknown);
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
model::Access* describe_argument(Request& request, const model::ObjectPtr& object, const Parameter& parameter) {
  if (object->dangling()) {
    rules::check_handle(*object, object->name, request.command.origin, request.out);
    return nullptr;
  }
  auto& accesses = request.command.accesses;
  const size_t before = accesses.size();
  request.whole(object, object->kernels_read ? parameter.reads : Certainty::no,
                object->kernels_write || parameter.is_plainly_written ? parameter.writes : Certainty::no);
  return accesses.size() > before ? &accesses.back() : nullptr;
}

void check_launch(Request& request, const Kernel& kernel, const Grid& grid) {
  const Signature& signature = *kernel.signature;
  const auto& queue = request.command.queue;
  request.forbid(queue && differ(queue->context, signature.context), clause::kKernelOfOtherContext);
  request.forbid(
      !kernel.has_unseen_settings && std::ranges::count(kernel.arguments, Argument::Way::unset, &Argument::way) > 0,
      clause::kArgumentNotSet);
  request.forbid(grid.has_no_dimensions, clause::kNoDimensions);
  request.forbid(grid.overflows, clause::kOffsetOverflows);
  request.forbid(grid.is_uneven && signature.needs_even_groups, clause::kUnevenGroups);
  if (const auto lost = kernel.setters->launch()) {
    rules::report_replaced_argument(signature.parameters[lost->index].description, lost->by, request.command.origin,
                                    request.out);
  }
}

}  // namespace

void describe_launch(Request& request, const Kernel& kernel, const Grid& grid) {
  request.command.origin.is_launch = true;
  check_launch(request, kernel, grid);
  if (kernel.signature->exclusive.size() > 1) request.command.aliases = aliases_of(kernel);
  request.command.indirect = kernel.indirect;
  if (kernel.has_unseen_settings) request.command.may_reach_any_memory();
  request.command.accesses.reserve(
      std::ranges::count_if(kernel.arguments, [](const Argument& argument) { return argument.object != nullptr; }));
  for (size_t index = 0; index < kernel.arguments.size(); ++index) {
    const Parameter& parameter = kernel.signature->parameters[index];
    const Argument& argument = kernel.arguments[index];
    const model::ObjectPtr& object = argument.object;
    if (argument.leads_anywhere) request.command.may_reach_any_memory();
    model::Access* access = object ? describe_argument(request, object, parameter) : nullptr;
    if (!access) continue;
    access->argument = {kernel.signature, &parameter.description};
    access->named_as_usm = argument.set_usm_pointer != nullptr;
    if (argument.svm_pointer) access->aim = Range::of(argument.svm_pointer, 1) - object->storage->host;
  }
  for (const auto& blocks : kernel.declared) {
    for (const model::ObjectPtr& block : blocks) {
      if (!block) request.command.may_reach_any_memory();
      model::Access* access = block ? describe_argument(request, block, {}) : nullptr;
      if (!access) continue;
      access->argument = {kernel.signature, &kernel.signature->declared_svm};
      access->named_as_usm = &blocks == &kernel.declared[1];
      access->aim = Range{};
    }
  }
}

Kernel* find_kernel(cl_kernel handle) {
  const auto found = kernels().find(handle);
  return found == kernels().end() ? nullptr : &found->second;
}

// Any pointer is valid here, so long as the kernel does not follow it.
cl_int set_usm_argument(Argument::SetPointer real, cl_kernel handle, cl_uint index, const void* pointer) {
  const auto find = [&](const Signature& signature) {
    Setting setting{pointer_argument(signature, index, pointer)};
    setting.argument.set_usm_pointer = real;
    return setting;
  };
  return set_argument_with(handle, index, &pointer, sizeof pointer, find, [&] { return real(handle, index, pointer); });
}

void change_argument(Kernel& kernel, cl_uint index, std::string_view value) {
  if (index >= kernel.arguments.size()) return;
  const void* const maybe_object = value.size() == sizeof(cl_mem) ? answer_in<void*>(value.data()) : nullptr;
  kernel.arguments[index] = argument_for(kernel.signature->parameters[index], maybe_object, value.size(), value.data());
}

void change_svm_argument(Kernel& kernel, cl_uint index, const void* pointer) {
  if (index < kernel.arguments.size()) kernel.arguments[index] = pointer_argument(*kernel.signature, index, pointer);
}

void change_exec_info(Kernel& kernel, cl_kernel_exec_info name, std::string_view value) {
  // From cl_intel_unified_shared_memory. Three flags, in the order of model::Usm, and then a list.
  constexpr cl_kernel_exec_info kIndirectAccess = 0x4200;
  constexpr cl_kernel_exec_info kUsmPointers = 0x4203;
  if (checker().options().kernels) kernel.exec_info[name] = value;
  if (name >= kIndirectAccess && name < kUsmPointers)
    kernel.indirect[name - kIndirectAccess] = value.find_first_not_of('\0') != std::string_view::npos;
  if (name != CL_KERNEL_EXEC_INFO_SVM_PTRS && name != kUsmPointers) return;
  std::vector<model::ObjectPtr>& blocks = kernel.declared[name == kUsmPointers];
  blocks.clear();
  for (size_t at = 0; at + sizeof(void*) <= value.size(); at += sizeof(void*)) {
    if (const auto* pointer = answer_in<const void*>(&value[at])) blocks.push_back(svm_block_for(pointer));
  }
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
