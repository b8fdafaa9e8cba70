// cl_khr_semaphore: a signal comes before the wait that consumes it.
#include <deque>

#include "layer/command/enqueue.h"
#include "layer/extensions/wrappers.h"

namespace clsan::layer {
namespace {

using Handle = void*;
using Create = Handle (*)(cl_context, const cl_properties*, cl_int*);
using Count = cl_int (*)(Handle);
using Operate = cl_int (*)(cl_command_queue, cl_uint, const Handle*, const cl_ulong*, cl_uint, const cl_event*,
                           cl_event*);

constexpr cl_properties kSemaphoreType = 0x203D;

struct Semaphore {
  std::uint32_t references = 1;
  bool is_shared = false;  // with another API, which can signal it and wait for it
  std::deque<model::NodePtr> signals;
  std::deque<model::NodePtr> early_waits;
};

// Under the checker's lock.
std::unordered_map<Handle, Semaphore>& semaphores() {
  static auto* const all = new std::unordered_map<Handle, Semaphore>;
  return *all;
}

Handle create(Create real, cl_context context, const cl_properties* properties, cl_int* status) {
  Handle made = real(context, properties, status);
  if (!made) return nullptr;
  // Any other property imports or exports it.
  const bool is_shared = properties && (properties[0] != kSemaphoreType || properties[2] != 0);
  checker().transact([&](Findings&) { semaphores()[made] = {.is_shared = is_shared}; });
  return made;
}

cl_int retain(Count real, Handle handle) {
  checker().transact([&](Findings&) {
    if (semaphores().contains(handle)) ++semaphores()[handle].references;
  });
  return real(handle);
}

cl_int release(Count real, Handle handle) {
  checker().transact([&](Findings&) {
    if (semaphores().contains(handle) && --semaphores()[handle].references == 0) semaphores().erase(handle);
  });
  return real(handle);
}

template <class Visit>
void for_each_known(const std::vector<Handle>& handles, Visit visit) {
  for (Handle handle : handles) {
    if (const auto found = semaphores().find(handle); found != semaphores().end()) visit(found->second);
  }
}

cl_int wait(Operate real, cl_command_queue queue, cl_uint semaphore_count, const Handle* handles,
            const cl_ulong* payloads, cl_uint count, const cl_event* waits, cl_event* done) {
  const std::vector listed(handles, handles + (handles ? semaphore_count : 0));
  Enqueue enqueue(queue, {count, waits, done});
  return enqueue.run(
      [&](Request& request) {
        for_each_known(listed, [&](Semaphore& semaphore) {
          if (semaphore.signals.empty()) return request.command.mark_uncertain();
          enqueue.also_after(semaphore.signals.front());
        });
      },
      [&](Events e) { return real(queue, semaphore_count, handles, payloads, e.count, e.waits, e.done); },
      [&](Findings&) {
        for_each_known(listed, [&](Semaphore& semaphore) {
          if (semaphore.is_shared) return;
          if (semaphore.signals.empty()) return semaphore.early_waits.push_back(enqueue.command());
          model::Order::add_late_edge(semaphore.signals.front(), *enqueue.command());
          semaphore.signals.pop_front();
        });
      });
}

// The commands whose end another API, and through it the host, can learn of from this signal.
model::Nodes signalled_to_others(const std::vector<Handle>& handles, cl_command_queue queue,
                                 std::span<const cl_event> waits) {
  const std::vector events(waits.begin(), waits.end());
  const Checker::Lock lock(checker());
  bool is_shared = false;
  for_each_known(handles, [&](const Semaphore& semaphore) { is_shared |= semaphore.is_shared; });
  const auto known = checker().model.queues.find(queue);
  if (!is_shared || !known) return {};
  model::Nodes commands = known->lane.frontier;
  for (cl_event handle : events) {
    if (const auto event = checker().model.events.find(handle); event && event->command)
      commands.push_back(event->command);
  }
  return commands;
}

cl_int signal(Operate real, cl_command_queue queue, cl_uint semaphore_count, const Handle* handles,
              const cl_ulong* payloads, cl_uint count, const cl_event* waits, cl_event* done) {
  const std::vector listed(handles, handles + (handles ? semaphore_count : 0));
  const model::Nodes shared = signalled_to_others(listed, queue, {waits, waits ? count : 0});
  const HandOver hand_over(shared, queue);
  Enqueue enqueue(queue, {count, waits, done});
  return enqueue.run(
      [&](Request& request) {
        // What follows a wait that came first is not known to follow this, and may use any data that is due before it.
        for_each_known(listed, [&](const Semaphore& semaphore) {
          if (!semaphore.early_waits.empty()) request.command.may_reach_any_memory();
        });
      },
      [&](Events e) { return real(queue, semaphore_count, handles, payloads, e.count, e.waits, e.done); },
      [&](Findings&) {
        for_each_known(listed, [&](Semaphore& semaphore) {
          if (semaphore.is_shared) return;
          if (semaphore.early_waits.empty()) return semaphore.signals.push_back(enqueue.command());
          model::Order::add_late_edge(enqueue.command(), *semaphore.early_waits.front());
          semaphore.early_waits.pop_front();
        });
      });
}

}  // namespace

void* wrap_semaphore_function(const Lookup& lookup) {
  if (lookup.name == "clCreateSemaphoreWithPropertiesKHR") return wrap<create>(lookup);
  if (lookup.name == "clRetainSemaphoreKHR") return wrap<retain>(lookup);
  if (lookup.name == "clReleaseSemaphoreKHR") return wrap<release>(lookup);
  if (lookup.name == "clEnqueueWaitSemaphoresKHR") return wrap<wait>(lookup);
  if (lookup.name == "clEnqueueSignalSemaphoresKHR") return wrap<signal>(lookup);
  return nullptr;
}

}  // namespace clsan::layer
