// The start of contexts, and the ends of objects, through which the program can observe its commands too.
#include "layer/driver/harsh/lifetimes.h"

#include "layer/driver/harsh/delay.h"
#include "layer/driver/owned.h"
#include "layer/driver/queries.h"

namespace clsan::layer::harsh {
namespace {

constinit std::atomic<bool> has_destructors;
std::uint64_t followed_through = 0;  // under the lock

template <auto function, class... Args>
cl_context create_context(Args... args) {
  cl_context made = (driver().*function)(args...);
  if (!made) return nullptr;
  const Traits traits = ask_for_traits(made);
  const Lock lock;
  state().contexts[made] = traits;
  return made;
}

// A destructor callback comes only when the commands have run, and the events that are kept here are gone.
void let_all_end() {
  start_all();
  std::vector<std::pair<model::NodePtr, PrivateEventPtr>> running;
  {
    const Lock lock;
    const auto& pending = state().order.pending();
    for (auto at = pending.rbegin(); at != pending.rend() && (*at)->id() > followed_through; ++at)
      running.emplace_back(*at, as_command(*at).event);
    if (!running.empty()) followed_through = running.front().first->id();
  }
  for (const auto& [node, event] : running) {
    if (!event) continue;
    event->when_over([node = node](bool succeeded) {
      const Call own = real_call();
      without_exceptions([&] { succeeded ? completed_in_callback(node) : failed(node); });
    });
  }
}

// These are empty for a handle that the real driver does not know.
std::optional<std::size_t> size_of(cl_mem object) {
  return query<std::size_t>(driver().clGetMemObjectInfo, object, CL_MEM_SIZE);
}

std::optional<std::size_t> size_of(cl_command_queue queue) {
  const bool is_known = query<cl_context>(driver().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT).has_value();
  return is_known ? std::optional<std::size_t>(0) : std::nullopt;
}

bool may_keep_references() {
  const Lock lock;
  return !has_destructors && holds_any();
}

template <class Handle>
cl_int release(Handle handle, cl_int (*real)(Handle)) {
  if (has_destructors) let_all_end();
  bool is_kept = false;
  bool is_full = false;
  // Asked only at need: rusticl aborts in a query when no memory is left.
  if (const auto size = may_keep_references() ? size_of(handle) : std::nullopt) {
    const Lock lock;
    is_kept = holds_any();
    if (is_kept) keep_while_held(own(handle), *size);
    is_full = holds_too_much();
  }
  if (is_full) start_all();
  return is_kept ? CL_SUCCESS : real(handle);
}

cl_int release_object(cl_mem object) { return release(object, driver().clReleaseMemObject); }

cl_int release_queue(cl_command_queue queue) {
  model::Nodes observed;
  {
    const Lock lock;
    observed = flush(queue);
    const auto found = state().queues.find(queue);
    if (found != state().queues.end() && found->second->enqueues == 0 &&
        std::ranges::none_of(found->second->lane.frontier, &model::Node::pending))
      state().queues.erase(found);
  }
  start(std::move(observed));
  return release(queue, driver().clReleaseCommandQueue);
}

template <auto function, class Handle, class Notify>
cl_int set_destructor_callback(Handle handle, Notify notify, void* data) {
  if (!has_destructors.exchange(true)) let_all_end();
  return (driver().*function)(handle, notify, data);
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t size, void* value,
                      std::size_t* size_ret) {
  if (name == CL_QUEUE_REFERENCE_COUNT) release_all_kept();
  return driver().clGetCommandQueueInfo(queue, name, size, value, size_ret);
}

}  // namespace

void release_all_kept() {
  const ReleaseDropped at_end;
  let_all_end();
}

void replace_lifetimes(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  using Properties = const cl_context_properties*;
  using NotifyError = void (*)(const char*, const void*, std::size_t, void*);
  replace<
      create_context<&Table::clCreateContext, Properties, cl_uint, const cl_device_id*, NotifyError, void*, cl_int*>>(
      table.clCreateContext);
  replace<create_context<&Table::clCreateContextFromType, Properties, cl_device_type, NotifyError, void*, cl_int*>>(
      table.clCreateContextFromType);
  replace<release_object>(table.clReleaseMemObject);
  replace<release_queue>(table.clReleaseCommandQueue);
  replace<get_queue_info>(table.clGetCommandQueueInfo);
  replace<set_destructor_callback<&Table::clSetMemObjectDestructorCallback, cl_mem, void (*)(cl_mem, void*)>>(
      table.clSetMemObjectDestructorCallback);
  replace<set_destructor_callback<&Table::clSetContextDestructorCallback, cl_context, void (*)(cl_context, void*)>>(
      table.clSetContextDestructorCallback);
  replace<set_destructor_callback<&Table::clSetProgramReleaseCallback, cl_program, void (*)(cl_program, void*)>>(
      table.clSetProgramReleaseCallback);
}

}  // namespace clsan::layer::harsh
