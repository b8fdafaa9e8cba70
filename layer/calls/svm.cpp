// Shared virtual memory.
#include "layer/calls/svm.h"

#include <unistd.h>

#include "layer/calls/creation_flaws.h"
#include "layer/calls/intercepts.h"
#include "layer/calls/maps.h"
#include "layer/calls/ordering.h"
#include "layer/command/enqueue.h"
#include "layer/libc/heap.h"
#include "watch/areas.h"
#include "watch/heap_blocks.h"

namespace clsan::layer {
namespace {

using model::Storage;
using std::size_t;
using FreeCallback = void (*)(cl_command_queue, cl_uint, void**, void*);

void* allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  void* const pointer = driver().clSVMAlloc(context, flags, size, alignment);
  if (!pointer) return nullptr;
  const Storage::Kind kind = flags & CL_MEM_SVM_ATOMICS             ? Storage::Kind::atomic_svm
                             : flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? Storage::Kind::fine_svm
                                                                    : Storage::Kind::coarse_svm;
  const model::Origin& origin = this_origin();
  Checker& state = checker();
  state.transact([&](Findings& out) {
    if (const model::Clause* flaw = flaw_of_svm(flags, size, alignment, state.traits_of(context)))
      rules::report_accepted_flaw(*flaw, origin, out);
    const Range bytes = Range::of(pointer, size);
    const model::ObjectPtr block = state.model.add_svm(bytes, kind, origin);
    block->context = context;
    block->flags = block->storage->flags = flags;
    block->kernels_read = !(flags & CL_MEM_WRITE_ONLY);
    block->kernels_write = !(flags & CL_MEM_READ_ONLY);
    state.watcher.created(block->storage, state.traits_of(context), this_call().stack_pointer());
  });
  return pointer;
}

void free_now(cl_context context, void* pointer) {
  free_block_now(pointer);
  driver().clSVMFree(context, pointer);
}

// The callback is the program's code at the command's place, and frees the blocks itself.
struct Freeing {
  FreeCallback callback;
  void* data;
  model::CommandPtr command;

  static void run(cl_command_queue queue, cl_uint count, void** pointers, void* erased) {
    const std::unique_ptr<Freeing> freeing(static_cast<Freeing*>(erased));
    const InCallback in_callback(nullptr);
    checker().transact([&](Findings& out) { checker().passed(freeing->command->predecessors(), out); });
    freeing->callback(queue, count, pointers, freeing->data);
  }
};

cl_int free_later(cl_command_queue queue, cl_uint pointer_count, void** pointers, FreeCallback callback, void* data,
                  cl_uint count, const cl_event* waits, cl_event* done) {
  const std::vector listed(pointers, pointers + (pointers && !callback ? pointer_count : 0));

  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::svm_free);
  if (callback) enqueue.command()->may_reach_any_memory();
  auto* const freeing = callback ? new Freeing{callback, data, enqueue.command()} : nullptr;
  const cl_int result = enqueue.run(
      [&](Request& request) {
        for (const void* pointer : listed) {
          const model::ObjectPtr block = request.model.svm_blocks.find(pointer);
          if (!block) rules::check_svm_pointer(address_of(pointer), request.model, request.command.origin, request.out);
          if (!block) continue;
          request.whole(block, model::Certainty::unknown, model::Certainty::no);
          // The driver may free it before this call returns.
          checker().watcher.svm_ending(*block->storage);
        }
      },
      [&](Events e) {
        return driver().clEnqueueSVMFree(queue, pointer_count, pointers, callback ? Freeing::run : nullptr,
                                         callback ? freeing : data, e.count, e.waits, e.done);
      },
      [&](Findings& out) {
        const model::Command& command = *enqueue.command();
        if (callback && checker().options().kernels) checker().launches.may_wait_for_host(enqueue.command());
        for (const model::Access& access : command.accesses)
          rules::check_svm_free(*access.object, &command, command.origin, out);
        checker().model.free_svm_unless_gated(command);
      });
  if (result != CL_SUCCESS) delete freeing;
  return result;
}

// Outside the main heap, a mapping may be the program's own.
bool is_nobodys(Range bytes) {
  if (!watch::is_mapped(bytes.begin)) return true;
  if (heap_hooks() != HeapHooks::complete || bytes.size() < watch::HeapBlocks::kSmallest) return false;
  const std::optional<watch::Area> heap = watch::area_at(address_of(sbrk(0)) - 1);
  return heap && heap->range.contains(bytes.begin) && heap_block_at(bytes.begin).empty();
}

// Either side may be plain memory, and that may have the address of a freed block. False if it is no host memory.
bool describe_side(Request& request, const void* pointer, size_t size, Use use) {
  const bool is_svm = request.svm(pointer, size, use);
  if (is_svm && request.model.svm_at(address_of(pointer))->storage->usm == model::Usm::device) return false;
  const model::StoragePtr freed = is_svm ? nullptr : request.model.freed_svm_at(address_of(pointer));
  if (freed && freed->host == address_of(pointer) && is_nobodys(Range::of(pointer, size)))
    rules::check_svm_pointer(freed->host, request.model, request.command.origin, request.out);
  const size_t before = request.command.host.size();
  request.host(pointer, size, use);
  return request.command.host.size() > before;
}

cl_int copy(cl_command_queue queue, cl_bool blocking, void* to, const void* from, size_t size, cl_uint count,
            const cl_event* waits, cl_event* done) {
  return enqueue_svm_copy(driver().clEnqueueSVMMemcpy, queue, blocking, to, from, size, count, waits, done);
}

cl_int fill(cl_command_queue queue, void* pointer, const void* pattern, size_t pattern_size, size_t size, cl_uint count,
            const cl_event* waits, cl_event* done) {
  return Enqueue(queue, {count, waits, done})
      .run([&](Request& request) { describe_svm_fill(request, pointer, pattern, pattern_size, size); },
           [&](Events e) {
             return driver().clEnqueueSVMMemFill(queue, pointer, pattern, pattern_size, size, e.count, e.waits, e.done);
           });
}

cl_int map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void* pointer, size_t size, cl_uint count,
           const cl_event* waits, cl_event* done) {
  return Enqueue(queue, {count, waits, done}, Enqueue::Kind::map, blocking)
      .run(
          [&](Request& request) {
            request.forbid(size == 0, clause::kEmptyRegion);
            describe_svm(request, pointer, size, Use::read);
            describe_map(request, flags);
            if (const model::MapPtr& made = request.command.map) made->host = made->bytes.moved_to(address_of(pointer));
          },
          [&](Events e) {
            return driver().clEnqueueSVMMap(queue, blocking, flags, pointer, size, e.count, e.waits, e.done);
          });
}

cl_int unmap(cl_command_queue queue, void* pointer, cl_uint count, const cl_event* waits, cl_event* done) {
  return Enqueue(queue, {count, waits, done}, Enqueue::Kind::unmap)
      .run(
          [&](Request& request) {
            const model::ObjectPtr block = request.model.svm_at(address_of(pointer));
            if (!block && surely_freed_svm_at(pointer))
              rules::check_svm_pointer(address_of(pointer), request.model, request.command.origin, request.out);
            describe_unmap(request, block, pointer);
          },
          [&](Events e) { return driver().clEnqueueSVMUnmap(queue, pointer, e.count, e.waits, e.done); });
}

cl_int migrate(cl_command_queue queue, cl_uint pointer_count, const void** pointers, const size_t* sizes,
               cl_mem_migration_flags flags, cl_uint count, const cl_event* waits, cl_event* done) {
  const std::vector listed(pointers, pointers + (pointers ? pointer_count : 0));
  const std::vector lengths(sizes, sizes + (sizes ? listed.size() : 0));
  return Enqueue(queue, {count, waits, done}, Enqueue::Kind::migration)
      .run(
          [&](Request& request) {
            check_migration(request, listed.size(), flags);
            for (size_t index = 0; index < listed.size(); ++index)
              describe_svm_migration(request, listed[index], sizes ? lengths[index] : 0);
          },
          [&](Events e) {
            return driver().clEnqueueSVMMigrateMem(queue, pointer_count, pointers, sizes, flags, e.count, e.waits,
                                                   e.done);
          });
}

}  // namespace

void end_block(const model::ObjectPtr& block, const model::Origin& origin) {
  if (block->storage->usm) checker().indirect_access.freed(block->storage);
  // A launch that has been handed over matters only for the data behind it.
  checker().model.tidy_indirect_users_of(*block, !checker().watcher.deliveries().empty());
  checker().watcher.svm_ending(*block->storage);
  checker().model.svm_freed(block, origin);
}

void free_block_now(const void* pointer) {
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    model::Model& model = checker().model;
    const model::ObjectPtr block = model.svm_blocks.find(pointer);
    if (!block) return rules::check_svm_pointer(address_of(pointer), model, origin, out);
    rules::check_svm_free(*block, nullptr, origin, out);
    rules::check_indirect_users(*block, model, origin, out);
    end_block(block, origin);
  });
}

model::StoragePtr surely_freed_svm_at(const void* pointer) {
  const auto address = address_of(pointer);
  model::StoragePtr freed = checker().model.freed_svm_at(address);
  const model::ObjectPtr block = freed ? freed->svm_block.lock() : nullptr;
  if (!block || !heap_block_at(address).empty()) return nullptr;
  // Small heap blocks and the program's own mappings are not known.
  return checker().traits_of(block->context).has_system_svm && watch::is_mapped(address) ? nullptr : freed;
}

void describe_svm(Request& request, const void* pointer, size_t size, Use use) {
  request.forbid(!pointer, clause::kNullHostPointer);
  if (request.svm(pointer, size, use)) return;
  // With system SVM, any memory will do.
  if (pointer) request.command.undescribed.push_back(Range::of(pointer, size) & Range{1, PTRDIFF_MAX});
  if (surely_freed_svm_at(pointer))
    rules::check_svm_pointer(address_of(pointer), request.model, request.command.origin, request.out);
}

void describe_svm_fill(Request& request, const void* pointer, const void* pattern, size_t pattern_size, size_t size) {
  request.forbid(size == 0, clause::kEmptyRange);
  request.pattern(pattern, pattern_size, address_of(pointer), size);
  describe_svm(request, pointer, size, Use::write);
}

void describe_svm_migration(Request& request, const void* pointer, size_t size) {
  const model::ObjectPtr block = request.model.svm_at(address_of(pointer));
  if (block) {
    request.whole(block, model::Certainty::unknown, model::Certainty::no);
    if (size != 0) request.command.accesses.back().aim = Range::of(pointer, size) - block->storage->host;
  } else if (surely_freed_svm_at(pointer)) {
    rules::check_svm_pointer(address_of(pointer), request.model, request.command.origin, request.out);
  }
}

cl_int enqueue_svm_copy(CopyFunction function, cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                        size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, {count, waits, done}, Enqueue::Kind::transfer, blocking);
  bool to_host = false;
  bool from_host = false;
  return enqueue.run(
      [&](Request& request) {
        request.forbid(size == 0, clause::kEmptyRange);
        request.forbid(to && from && Range::of(to, size).overlaps(Range::of(from, size)), clause::kCopyOverlaps);
        to_host = describe_side(request, to, size, Use::write);
        from_host = size != 0 && describe_side(request, from, size, Use::read);
      },
      [&](Events e) {
        return function(queue, blocking, to_host ? enqueue.for_driver(to, 0) : to,
                        from_host ? enqueue.for_driver(from, to_host ? 1 : 0) : from, size, e.count, e.waits, e.done);
      });
}

void intercept_svm(cl_icd_dispatch& table) {
  table.clSVMAlloc = allocate;
  table.clSVMFree = free_now;
  table.clEnqueueSVMFree = free_later;
  table.clEnqueueSVMMemcpy = copy;
  table.clEnqueueSVMMemFill = fill;
  table.clEnqueueSVMMap = map;
  table.clEnqueueSVMUnmap = unmap;
  table.clEnqueueSVMMigrateMem = migrate;
}

}  // namespace clsan::layer
