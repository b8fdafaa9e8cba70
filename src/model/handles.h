#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <utility>

namespace clsan::model {

// Objects by the driver's handle. The most recently released stay, so that a stale handle can be told from one that
// clsan never saw.
template <class T>
class Handles {
 public:
  using Ptr = std::shared_ptr<T>;

  Ptr find(const void* handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  void add(const void* handle, Ptr object) { objects_.insert_or_assign(handle, std::move(object)); }
  void remove(const void* handle) { objects_.erase(handle); }

  void retire(const void* handle, const Ptr& object) {
    retired_.emplace_back(handle, object);
    if (retired_.size() <= kRemembered) return;
    const auto oldest = objects_.find(retired_.front().first);
    if (oldest != objects_.end() && oldest->second == retired_.front().second.lock() &&
        oldest->second->references == 0) {
      objects_.erase(oldest);
    }
    retired_.pop_front();
  }

  const std::unordered_map<const void*, Ptr>& all() const { return objects_; }

 private:
  static constexpr std::size_t kRemembered = 4096;

  std::unordered_map<const void*, Ptr> objects_;
  std::deque<std::pair<const void*, std::weak_ptr<T>>> retired_;
};

}  // namespace clsan::model
