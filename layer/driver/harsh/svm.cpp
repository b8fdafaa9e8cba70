// The calls on shared virtual memory.
#include <optional>

#include "layer/driver/harsh/delay.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/driver/harsh/poison.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/harsh/stalls.h"
#include "layer/driver/harsh/svm_copies.h"

namespace clsan::layer::harsh {
namespace {

using std::size_t;
using FreeCallback = void (*)(cl_command_queue, cl_uint, void**, void*);

// For memory that the host cannot reach unmapped.
void poison_on_device(cl_context context, void* pointer, size_t size) {
  const std::shared_ptr<Pages> source = this_thread.in_callback ? nullptr : poison_source(size);
  cl_command_queue queue =
      source ? driver().clCreateCommandQueue(context, devices_of(context)[0], 0, nullptr) : nullptr;
  if (!queue) return;
  const WatchedCall watched;
  driver().clEnqueueSVMMemcpy(queue, CL_TRUE, pointer, watch::pointer(source->range.begin), size, 0, nullptr, nullptr);
  driver().clReleaseCommandQueue(queue);
}

void* allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  void* const pointer = driver().clSVMAlloc(context, flags, size, alignment);
  if (!pointer) return nullptr;
  const bool is_coarse = !(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER);
  bool is_on_cpu = false;
  {
    const Lock lock;
    is_on_cpu = traits_of(context).shares_host_memory;
    state().shares_live_memory |= !is_coarse;
  }
  if (takes(Use::poisoned_object))
    is_coarse && !is_on_cpu ? poison_on_device(context, pointer, size) : poison(Range::of(pointer, size));
  const bool has_copy = is_coarse && is_on_cpu && takes(Use::svm_copy);
  const Lock lock;
  add_svm(Range::of(pointer, size), is_coarse, has_copy);
  return pointer;
}

void free_now(cl_context context, void* pointer) {
  bool could_stall = false;
  {
    const Lock lock;
    remove_svm(address_of(pointer));
    could_stall = holds_any();
  }
  std::optional<WatchedCall> watched;
  if (could_stall) watched.emplace();
  driver().clSVMFree(context, pointer);
}

cl_int free_later(cl_command_queue queue, cl_uint pointer_count, void** pointers, FreeCallback callback, void* data,
                  cl_uint count, const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, count, waits, done);
  enqueue.start = Enqueue::Start::when_flushed;
  enqueue.may_wait_for_host = callback != nullptr;
  enqueue.reaches_any_memory = true;
  const std::vector listed(pointers, pointers + (pointers ? pointer_count : 0));
  // Not later: the real driver may give the addresses to another block before this call returns.
  enqueue.before_forwarding = [&] {
    for (const void* pointer : listed) {
      stop_copying_svm(Range::of(pointer, 1));
      if (!callback) remove_svm(address_of(pointer));
    }
  };
  return enqueue.run([&](auto... events) {
    return driver().clEnqueueSVMFree(queue, pointer_count, pointers, callback, data, events...);
  });
}

cl_int copy(cl_command_queue queue, cl_bool blocking, void* to, const void* from, size_t size, cl_uint count,
            const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, count, waits, done, blocking);
  enqueue.host = {Range::of(to, size), Range::of(from, size)};
  if (!blocking && !enqueue.host[0].overlaps(enqueue.host[1])) poison_destination(enqueue, enqueue.host[0]);
  return enqueue.run(
      [&](auto... events) { return driver().clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, size, events...); });
}

cl_int fill(cl_command_queue queue, void* pointer, const void* pattern, size_t pattern_size, size_t size, cl_uint count,
            const cl_event* waits, cl_event* done) {
  Enqueue enqueue(queue, count, waits, done);
  enqueue.host = {Range::of(pointer, size)};
  return enqueue.run([&](auto... events) {
    return driver().clEnqueueSVMMemFill(queue, pointer, pattern, pattern_size, size, events...);
  });
}

cl_int map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void* pointer, size_t size, cl_uint count,
           const cl_event* waits, cl_event* done) {
  const Range bytes = Range::of(pointer, size);
  const bool has_poison = flags == CL_MAP_WRITE_INVALIDATE_REGION && takes(Use::poisoned_map);
  Enqueue enqueue(queue, count, waits, done, blocking);
  enqueue.maps_or_unmaps = true;
  enqueue.host = {bytes};
  enqueue.when_accepted = [&](const CommandPtr& command) {
    // Other maps of the same bytes may still be good.
    const bool is_alone = !any_svm_map(bytes);
    begin_svm_map(bytes);
    if (has_poison && is_alone && is_coarse_svm(bytes.begin) && svm_mapped_at(bytes.begin) == bytes &&
        has_room_for_delivery())
      set_delivery(*command, bytes, [bytes] { without_guards(bytes, [&] { poison(bytes); }); });
  };
  return enqueue.run(
      [&](auto... events) { return driver().clEnqueueSVMMap(queue, CL_FALSE, flags, pointer, size, events...); });
}

cl_int unmap(cl_command_queue queue, void* pointer, cl_uint count, const cl_event* waits, cl_event* done) {
  const std::uintptr_t address = address_of(pointer);
  Enqueue enqueue(queue, count, waits, done);
  enqueue.maps_or_unmaps = true;
  bool is_over = false;
  enqueue.before_forwarding = [&] {
    enqueue.host = {svm_mapped_at(address)};
    is_over = enqueue.is_idle(enqueue.host[0]);
  };
  enqueue.when_accepted = [&](const CommandPtr& command) {
    std::function<void()> end = svm_map_ending(address, is_over);
    if (is_over) return end();
    command->when_ended = std::move(end);
  };
  return enqueue.run([&](auto... events) { return driver().clEnqueueSVMUnmap(queue, pointer, events...); });
}

cl_int migrate(cl_command_queue queue, cl_uint pointer_count, const void** pointers, const size_t* sizes,
               cl_mem_migration_flags flags, cl_uint count, const cl_event* waits, cl_event* done) {
  return Enqueue(queue, count, waits, done).run([&](auto... events) {
    return driver().clEnqueueSVMMigrateMem(queue, pointer_count, pointers, sizes, flags, events...);
  });
}

}  // namespace

void replace_svm(cl_icd_dispatch& table) {
  replace<allocate>(table.clSVMAlloc);
  replace<free_now>(table.clSVMFree);
  replace<free_later>(table.clEnqueueSVMFree);
  replace<copy>(table.clEnqueueSVMMemcpy);
  replace<fill>(table.clEnqueueSVMMemFill);
  replace<map>(table.clEnqueueSVMMap);
  replace<unmap>(table.clEnqueueSVMUnmap);
  replace<migrate>(table.clEnqueueSVMMigrateMem);
}

}  // namespace clsan::layer::harsh
