// Memory objects after their creation: references, queries and destructor callbacks.
#include "layer/calls/intercepts.h"
#include "layer/calls/references.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using Notify = void (*)(cl_mem, void*);

cl_int retain(cl_mem handle) {
  count_retain(checker().model.objects, handle,
               [](model::MemObject& object) { checker().model.object_revived(object); });
  return driver().clRetainMemObject(handle);
}

cl_int release(cl_mem handle) {
  count_release(checker().model.objects, handle, [](model::MemObject& object, Findings& out) {
    rules::check_last_release(object, object.released, out);
    checker().due_destructors += std::exchange(object.destructors, 0);
    checker().model.object_released(object);
    checker().watcher.object_released(object);
  });
  return driver().clReleaseMemObject(handle);
}

// The answers are those for the memory that the program asked for, not the memory that the driver was given.
cl_int get_info(cl_mem handle, cl_mem_info name, std::size_t size, void* value, std::size_t* size_ret) {
  const model::ObjectPtr object = check_use(checker().model.objects, handle);
  const cl_int result = driver().clGetMemObjectInfo(handle, name, size, value, size_ret);
  if (result != CL_SUCCESS || !value || !object) return result;
  const model::Storage& storage = *object->storage;
  if (name == CL_MEM_ASSOCIATED_MEMOBJECT) lend(checker().model.objects, answer_in<void*>(value));
  if (name == CL_MEM_FLAGS && storage.replaced_flags) {
    const auto flags = answer_in<cl_mem_flags>(value);
    if (flags & CL_MEM_USE_HOST_PTR)
      set_answer<cl_mem_flags>(value, (flags & ~CL_MEM_USE_HOST_PTR) | *storage.replaced_flags);
  }
  if (name == CL_MEM_HOST_PTR && storage.replaced_flags) set_answer<void*>(value, nullptr);
  return result;
}

cl_int get_image_info(cl_mem handle, cl_image_info name, std::size_t size, void* value, std::size_t* size_ret) {
  check_use(checker().model.objects, handle);
  const cl_int result = driver().clGetImageInfo(handle, name, size, value, size_ret);
  if (result == CL_SUCCESS && value && name == CL_IMAGE_BUFFER) lend(checker().model.objects, answer_in<void*>(value));
  return result;
}

struct Destructor {
  Notify notify;
  void* data;
  model::Origin registered;
  model::ObjectPtr object;
};

void run_destructor(cl_mem handle, void* erased) {
  const std::unique_ptr<Destructor> destructor(static_cast<Destructor*>(erased));
  const InCallback in_callback(&destructor->registered);
  const model::ObjectPtr& object = destructor->object;
  checker().transact([&](Findings& out) {
    if (!object) return;
    // An object is deleted only when its commands have finished.
    const std::vector<model::NodePtr>& users = model::Model::last_users_of(*object);
    checker().passed({users.begin(), users.end()}, out);
  });
  destructor->notify(handle, destructor->data);
  checker().transact([&](Findings&) {
    if (object) --(object->destructors > 0 ? object->destructors : checker().due_destructors);
    destructor->object = nullptr;
  });
}

cl_int set_destructor_callback(cl_mem handle, Notify notify, void* data) {
  if (!notify) return driver().clSetMemObjectDestructorCallback(handle, notify, data);
  const model::ObjectPtr object = check_use(checker().model.objects, handle);
  auto* const destructor = new Destructor{notify, data, this_origin(), object};
  const cl_int result = driver().clSetMemObjectDestructorCallback(handle, run_destructor, destructor);
  if (result != CL_SUCCESS) delete destructor;
  if (result == CL_SUCCESS && object) checker().transact([&](Findings&) { ++object->destructors; });
  return result;
}

}  // namespace

void intercept_memory_objects(cl_icd_dispatch& table) {
  table.clRetainMemObject = retain;
  table.clReleaseMemObject = release;
  table.clGetMemObjectInfo = get_info;
  table.clGetImageInfo = get_image_info;
  table.clSetMemObjectDestructorCallback = set_destructor_callback;
}

}  // namespace clsan::layer
