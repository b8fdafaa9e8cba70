#pragma once

#include "layer/command/request.h"

namespace clsan::layer {

// Before the driver sees the call, because afterwards the handle may already belong to a new object.
template <class T, class OnLast>
void count_release(model::Handles<T>& handles, const void* handle, OnLast on_last) {
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    const std::shared_ptr<T> object = live(handles, handle, origin, out);
    if (!object || object->references == 0 || --object->references > 0) return;
    object->released = origin;
    handles.retire(handle);
    on_last(*object, out);
  });
}

template <class T, class OnRevived>
void count_retain(model::Handles<T>& handles, const void* handle, OnRevived on_revived) {
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) {
    T* const object = handles.find(handle).get();
    if (!object) return;
    if (object->dangling()) rules::check_handle(*object, name_of(*object), origin, out);
    if (object->references++ == 0) on_revived(*object);
  });
}

// For calls that are frequent and need no stack unless the handle is stale. Returns the object if it is known, and
// gives it to `use` under the lock.
template <class T, class Use = void (*)(T&)>
std::shared_ptr<T> check_use(
    const model::Handles<T>& handles, const void* handle, Use use = [](T&) {}) {
  std::shared_ptr<T> object;
  {
    const Checker::Lock lock(checker());
    object = handles.find(handle);
    if (!object) return nullptr;
    if (!object->dangling()) {
      use(*object);
      return object;
    }
  }
  const model::Origin& origin = this_origin();
  checker().transact([&](Findings& out) { rules::check_handle(*object, name_of(*object), origin, out); });
  return nullptr;
}

// A query has handed the program a handle that something else keeps alive. Nothing says for how long, so this loan
// has a bit of its own, apart from those that are counted.
template <class T>
void lend(const model::Handles<T>& handles, const void* handle) {
  constexpr std::uint32_t kForGood = 1U << 31;
  const Checker::Lock lock(checker());
  if (const auto& object = handles.find(handle); object && object->references == 0) object->loans |= kForGood;
}

}  // namespace clsan::layer
