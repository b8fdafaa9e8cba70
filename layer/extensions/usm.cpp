// cl_intel_unified_shared_memory. Its allocations are SVM blocks to the model.
#include "layer/calls/kernels.h"
#include "layer/calls/memory_creation.h"
#include "layer/calls/svm.h"
#include "layer/extensions/wrappers.h"

namespace clsan::layer {
namespace {

using model::Usm;
using std::size_t;
using Properties = const cl_properties*;

void* note_allocation(void* pointer, size_t size, Usm kind, cl_context context) {
  constexpr const char* kNouns[] = {"host allocation", "device allocation", "shared allocation"};
  if (!pointer) return nullptr;
  const model::Origin& origin = this_origin();
  Checker& state = checker();
  state.transact([&](Findings&) {
    using Kind = model::Storage::Kind;
    const model::ObjectPtr block =
        state.model.add_svm(Range::of(pointer, size), kind == Usm::device ? Kind::coarse_svm : Kind::fine_svm, origin,
                            kNouns[index_of(kind)]);
    block->context = context;
    block->storage->usm = kind;
    const Traits traits = state.traits_of(context);
    // On any other device it is no memory of the host's.
    if (kind == Usm::device && !traits.is_cpu) return;
    state.watcher.created(block->storage, traits, this_call().stack_pointer());
    state.indirect_access.allocated(block->storage);
  });
  return pointer;
}

using AllocateOnHost = void* (*)(cl_context, Properties, size_t, cl_uint, cl_int*);
void* allocate_on_host(AllocateOnHost real, cl_context context, Properties properties, size_t size, cl_uint alignment,
                       cl_int* status) {
  return note_allocation(real(context, properties, size, alignment, status), size, Usm::host, context);
}

using Allocate = void* (*)(cl_context, cl_device_id, Properties, size_t, cl_uint, cl_int*);
template <Usm kind>
void* allocate(Allocate real, cl_context context, cl_device_id device, Properties properties, size_t size,
               cl_uint alignment, cl_int* status) {
  return note_allocation(real(context, device, properties, size, alignment, status), size, kind, context);
}

using Free = cl_int (*)(cl_context, void*);
cl_int free_now(Free real, cl_context context, void* pointer) {
  free_block_now(pointer);
  return real(context, pointer);
}

// The data of a read must reach the block while that is still there. The free would wait for these anyway.
void finish_reads_into(const void* pointer) {
  model::Nodes reads;
  std::vector<PrivateEventPtr> events;
  checker().transact([&](Findings&) {
    const model::ObjectPtr block = checker().model.svm_blocks.find(pointer);
    if (!block) return;
    const auto add = [&](const model::HostAccess& access) {
      if (PrivateEventPtr event = Watcher::event_of(*access.command)) {
        events.push_back(std::move(event));
        reads.push_back(access.command->shared_from_this());
      }
      return false;
    };
    checker().model.host_accesses.find_writer(block->storage->host_range(), add, SIZE_MAX);
  });
  if (reads.empty()) return;
  for (const PrivateEventPtr& event : events) event->wait();
  confirm_complete(reads);
  checker().transact([&](Findings& out) { checker().complete(reads, out); });
}

// Intel's runtime does not look for the block behind a buffer, or among a kernel's SVM.
bool is_known_to_use(const model::Command& command, const model::ObjectPtr& block) {
  return std::ranges::any_of(command.accesses, [&](const model::Access& access) {
    return access.object == block && (command.kind != Enqueue::Kind::kernel || access.named_as_usm);
  });
}

cl_int free_when_unused(Free real, cl_context context, void* pointer) {
  const model::Origin& origin = this_origin();
  finish_reads_into(pointer);
  model::Nodes users;
  model::Nodes possible_users;
  checker().transact([&](Findings& out) {
    model::Model& model = checker().model;
    const model::ObjectPtr block = model.svm_blocks.find(pointer);
    if (!block) return rules::check_svm_pointer(address_of(pointer), model, origin, out);
    for (const model::NodePtr& node : model::Model::last_users_of(*block))
      (is_known_to_use(model::as_command(node), block) ? users : possible_users).push_back(node);
    std::ranges::copy_if(
        model.indirect_users_of(*block), std::back_inserter(possible_users), [&](const model::NodePtr& node) {
          const model::Command& kernel = model::as_command(node);
          return kernel.pending() && kernel.queue->context == context && !is_known_to_use(kernel, block);
        });
    const auto is_checked = [](const model::NodePtr& node) {
      return node->pending() && !model::as_command(node).handed_over;
    };
    if (std::ranges::any_of(possible_users, is_checked)) exceeded(Budget::blocking_free);
    end_block(block, origin);
  });
  const Blocked blocked(users);
  // The program may count on a wait for these, but a driver may wait only for the users that it knows.
  const HandOver hand_over(possible_users, nullptr);
  const cl_int result = real(context, pointer);
  if (result != CL_SUCCESS) return result;
  confirm_complete(users);
  checker().transact([&](Findings& out) { checker().complete(users, out); });
  return result;
}

using Fill = cl_int (*)(cl_command_queue, void*, const void*, size_t, size_t, cl_uint, const cl_event*, cl_event*);
cl_int fill(Fill real, cl_command_queue queue, void* pointer, const void* pattern, size_t pattern_size, size_t size,
            cl_uint count, const cl_event* waits, cl_event* done) {
  return Enqueue(queue, {count, waits, done})
      .run([&](Request& request) { describe_svm_fill(request, pointer, pattern, pattern_size, size); },
           [&](Events e) { return real(queue, pointer, pattern, pattern_size, size, e.count, e.waits, e.done); });
}

using SetBytes = cl_int (*)(cl_command_queue, void*, cl_int, size_t, cl_uint, const cl_event*, cl_event*);
cl_int set_bytes(SetBytes real, cl_command_queue queue, void* pointer, cl_int value, size_t size, cl_uint count,
                 const cl_event* waits, cl_event* done) {
  return Enqueue(queue, {count, waits, done})
      .run([&](Request& request) { describe_svm_fill(request, pointer, &value, 1, size); },
           [&](Events e) { return real(queue, pointer, value, size, e.count, e.waits, e.done); });
}

// A migration or advice. It is only a hint, so it holds the block and touches none of it.
template <class How>
cl_int hint(cl_int (*real)(cl_command_queue, const void*, size_t, How, cl_uint, const cl_event*, cl_event*),
            cl_command_queue queue, const void* pointer, size_t size, How how, cl_uint count, const cl_event* waits,
            cl_event* done) {
  return Enqueue(queue, {count, waits, done}, Enqueue::Kind::migration)
      .run(
          [&](Request& request) {
            describe_svm_migration(request, pointer, size);
            for (model::Access& access : request.command.accesses) access.bytes = {};
          },
          [&](Events e) { return real(queue, pointer, size, how, e.count, e.waits, e.done); });
}

// Kernels use the variable unseen, and copies take its address for plain memory.
using FindVariable = cl_int (*)(cl_device_id, cl_program, const char*, size_t*, void**);
cl_int find_variable(FindVariable real, cl_device_id device, cl_program program, const char* name, size_t* size_ret,
                     void** pointer) {
  size_t own_size = 0;
  size_t* const size = size_ret ? size_ret : &own_size;
  const cl_int result = real(device, program, name, size, pointer);
  if (result != CL_SUCCESS || !pointer) return result;
  const Range bytes = Range::of(*pointer, *size);
  checker().transact([&](Findings&) {
    checker().unmodelled.emplace(this_call().name());
    checker().model.has_unknown_memory = true;
    checker().watcher.pin_for_good(bytes);
  });
  return result;
}

using CreateBuffer = cl_mem (*)(cl_context, Properties, cl_mem_flags, size_t, void*, cl_int*);
cl_mem create_with_properties(CreateBuffer real, cl_context context, Properties properties, cl_mem_flags flags,
                              size_t size, void* host, cl_int* status) {
  cl_mem_flags all_flags = flags;
  for (Properties property = properties; property && *property != 0; property += 2) {
    if (*property == CL_MEM_FLAGS) all_flags |= property[1];
  }
  return create_buffer(context, all_flags, size, host, false, status, [&](cl_mem_flags, void*, cl_int* code) {
    return real(context, properties, flags, size, host, code);
  });
}

}  // namespace

void* wrap_usm_function(const Lookup& lookup) {
  const std::string_view name = lookup.name;
  if (name == "clHostMemAllocINTEL") return wrap<allocate_on_host>(lookup);
  if (name == "clDeviceMemAllocINTEL") return wrap<allocate<Usm::device>>(lookup);
  if (name == "clSharedMemAllocINTEL") return wrap<allocate<Usm::shared>>(lookup);
  if (name == "clMemFreeINTEL") return wrap<free_now>(lookup);
  if (name == "clMemBlockingFreeINTEL") return wrap<free_when_unused>(lookup);
  if (name == "clSetKernelArgMemPointerINTEL") return wrap<set_usm_argument>(lookup);
  if (name == "clEnqueueMemcpyINTEL") return wrap<enqueue_svm_copy>(lookup);
  if (name == "clEnqueueMemFillINTEL") return wrap<fill>(lookup);
  if (name == "clEnqueueMemsetINTEL") return wrap<set_bytes>(lookup);
  if (name == "clEnqueueMigrateMemINTEL") return wrap<hint<cl_mem_migration_flags>>(lookup);
  if (name == "clEnqueueMemAdviseINTEL") return wrap<hint<cl_uint>>(lookup);
  if (name == "clGetDeviceGlobalVariablePointerINTEL") return wrap<find_variable>(lookup);
  if (name == "clCreateBufferWithPropertiesINTEL") return wrap<create_with_properties>(lookup);
  return nullptr;
}

}  // namespace clsan::layer
