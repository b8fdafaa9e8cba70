// Commands that move no data of their own: markers, barriers, migrations, and the hand-over of shared objects.
#include "layer/calls/ordering.h"

#include "layer/calls/intercepts.h"

namespace clsan::layer {
namespace {

using model::Certainty;
using model::Fence;

template <class Forward>
cl_int enqueue_fence(cl_command_queue queue, Events events, Fence fence, Forward forward) {
  return Enqueue(queue, events, Enqueue::Kind::other, CL_FALSE, fence).run([](Request&) {}, forward);
}

cl_int marker_with_list(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return enqueue_fence(queue, {count, waits, done}, count == 0 ? Fence::marker : Fence::none,
                       [&](Events e) { return driver().clEnqueueMarkerWithWaitList(queue, e.count, e.waits, e.done); });
}

cl_int barrier_with_list(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return enqueue_fence(queue, {count, waits, done}, count == 0 ? Fence::full_barrier : Fence::barrier, [&](Events e) {
    return driver().clEnqueueBarrierWithWaitList(queue, e.count, e.waits, e.done);
  });
}

cl_int marker(cl_command_queue queue, cl_event* done) {
  return enqueue_fence(queue, {0, nullptr, done}, Fence::marker,
                       [&](Events e) { return driver().clEnqueueMarker(queue, e.done); });
}

cl_int barrier(cl_command_queue queue) {
  return enqueue_fence(queue, {}, Fence::full_barrier, [&](Events) { return driver().clEnqueueBarrier(queue); });
}

cl_int wait_for_events(cl_command_queue queue, cl_uint count, const cl_event* waits) {
  return enqueue_fence(queue, {count, waits, nullptr}, Fence::barrier,
                       [&](Events e) { return driver().clEnqueueWaitForEvents(queue, e.count, e.waits); });
}

std::vector<cl_mem> list_of(cl_uint count, const cl_mem* objects) {
  return objects ? std::vector(objects, objects + count) : std::vector<cl_mem>();
}

cl_int migrate(cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_mem_migration_flags flags,
               cl_uint count, const cl_event* waits, cl_event* done) {
  const std::vector<cl_mem> handles = list_of(object_count, objects);
  const Certainty discards = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? Certainty::guessed : Certainty::no;
  return Enqueue(queue, {count, waits, done}, Enqueue::Kind::migration)
      .run(
          [&](Request& request) {
            check_migration(request, handles.size(), flags);
            for (cl_mem handle : handles) {
              if (const auto& object = request.object(handle)) request.whole(object, Certainty::unknown, discards);
            }
          },
          [&](Events e) {
            return driver().clEnqueueMigrateMemObjects(queue, object_count, objects, flags, e.count, e.waits, e.done);
          });
}

template <ShareFunction cl_icd_dispatch::*function>
cl_int share(cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_uint count, const cl_event* waits,
             cl_event* done) {
  return enqueue_sharing(driver().*function, queue, object_count, objects, {count, waits, done});
}

}  // namespace

void check_migration(Request& request, std::size_t count, cl_mem_migration_flags flags) {
  // Vendors' flags lie above these.
  constexpr cl_mem_migration_flags kUnassigned = 0xfffc;
  request.forbid(count == 0, clause::kNothingToMigrate);
  request.forbid(flags & kUnassigned, clause::kMigrationFlags);
}

cl_int enqueue_sharing(ShareFunction function, cl_command_queue queue, cl_uint object_count, const cl_mem* objects,
                       Events events) {
  const std::vector<cl_mem> handles = list_of(object_count, objects);
  return Enqueue(queue, events, Enqueue::Kind::migration)
      .run(
          [&](Request& request) {
            for (cl_mem handle : handles) {
              if (const auto& object = request.object(handle))
                request.whole(object, Certainty::unknown, Certainty::unknown);
            }
          },
          [&](Events e) { return function(queue, object_count, objects, e.count, e.waits, e.done); });
}

void intercept_ordering(cl_icd_dispatch& table) {
  table.clEnqueueMarkerWithWaitList = marker_with_list;
  table.clEnqueueBarrierWithWaitList = barrier_with_list;
  table.clEnqueueMarker = marker;
  table.clEnqueueBarrier = barrier;
  table.clEnqueueWaitForEvents = wait_for_events;
  table.clEnqueueMigrateMemObjects = migrate;
  table.clEnqueueAcquireGLObjects = share<&cl_icd_dispatch::clEnqueueAcquireGLObjects>;
  table.clEnqueueReleaseGLObjects = share<&cl_icd_dispatch::clEnqueueReleaseGLObjects>;
  table.clEnqueueAcquireEGLObjectsKHR = share<&cl_icd_dispatch::clEnqueueAcquireEGLObjectsKHR>;
  table.clEnqueueReleaseEGLObjectsKHR = share<&cl_icd_dispatch::clEnqueueReleaseEGLObjectsKHR>;
}

}  // namespace clsan::layer
