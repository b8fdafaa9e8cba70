// The part of Watcher that follows the memory behind objects, from their creation to its end, and the process.
#include "layer/watching/watcher.h"
#include "watch/areas.h"
#include "watch/self_check.h"
#include "watch/threads.h"

namespace clsan::layer {

void Watcher::calling(const model::Origin& call, std::uintptr_t stack_pointer, Findings& out) {
  let_through_.clear();
  reported_.clear();
  if (!resources_.frames.empty()) end_frames(stack_pointer, call, out);
}

void Watcher::settle() {
  if (everywhere_ && --settles_until_unpinned_ == 0) everywhere_ = {};
  storages_.settle();
  table_.apply();
}

// The more there is to go through, the more seldom, so that the cost of a call stays the same.
void Watcher::verify_now_and_then() {
  if (settles_until_verified_-- > 0) return;
  constexpr std::size_t kItemsPerSettle = 4;
  constexpr std::size_t kSlowAreaCost = 64;
  const std::size_t items = table_.load() + storages_.size();
  settles_until_verified_ = watch::areas_are_slow_to_find() ? items * kSlowAreaCost : items / kItemsPerSettle;
  table_.verify_all();
  deliveries_.verify_all();
  maps_.verify_all();
  storages_.verify_all();
}

Watcher::Loan Watcher::lend(Range bytes, bool store) {
  // A system call is given a size that it may not use up, and must not open all the address space after it.
  bytes.end = std::min<std::uintptr_t>(bytes.end, PTRDIFF_MAX);
  Loan loan(table_.pin(bytes, watch::needed_for(store)), loans_);
  deliveries_.expose(bytes);
  return loan;
}

void Watcher::without_guards(Range bytes, const std::function<void()>& work) {
  const Pin pin = table_.pin(bytes, Protection::open);
  if (table_.forbids(bytes, true)) table_.apply();
  work();
}

void Watcher::created(const model::StoragePtr& storage, const Traits& traits, std::uintptr_t stack_pointer) {
  if (!resources_.options.watch_host) return;
  transfers_.unwatch(storage->host_range());
  storages_.created(storage, traits.tolerates_guards, stack_pointer);
  // It is another object's memory, as in a view.
  if (maps_.any_in_place(storage->host_range())) storages_.unwatch(storage->host_range());
}

void Watcher::object_released(const model::MemObject& object) {
  const model::Storage& storage = *object.storage;
  if (storage.live_objects > 0) return;
  maps_.storage_released(storage);
  storages_.released(storage);
  copied_sources_.forget(storage);
}

void Watcher::svm_ending(const model::Storage& storage) {
  transfers_.unwatch(storage.host_range());
  // The driver frees it with the program's free(), and the rule on SVM has had its say.
  model_.forget_host_accesses(storage.host_range());
  storages_.released(storage);
}

void Watcher::forget_memory(Range bytes, const model::Origin& origin) {
  deliveries_.drop(bytes);
  transfers_.unwatch(bytes);
  model_.host_storages.for_each(bytes, [&](const model::StoragePtr& storage) { storages_.released(*storage); });
  model_.copied_sources.for_each(bytes, [&](const model::Storage* storage) { copied_sources_.forget(*storage); });
  const std::size_t polled = model_.polled_results.size();
  model_.host_memory_gone(bytes, origin);
  if (model_.polled_results.size() != polled) polled_.forget();
}

void Watcher::memory_ending(Range bytes, const model::Origin& origin, Findings& out) {
  rules::check_memory_gone(bytes, model_, origin, false, out);
  forget_memory(bytes, origin);
}

void Watcher::end_frames(std::uintptr_t stack_pointer, const model::Origin& noticed, Findings& out) {
  for (const Range bytes : resources_.frames.ended(stack_pointer)) {
    rules::check_memory_gone(bytes, model_, noticed, true, out);
    forget_memory(bytes, noticed);
  }
}

void Watcher::leave_alone(Range bytes) {
  deliveries_.expose(bytes);
  transfers_.unwatch(bytes);
  storages_.unwatch(bytes);
}

void Watcher::pin_for_good(Range bytes) {
  leave_alone(bytes);
  has_kept_pins_ = true;
  table_.pin(bytes, Protection::open).keep();
}

void Watcher::stop(const std::string& cause) {
  resources_.stop(cause);
  polled_.forget();
  leave_alone(kEverywhere);
}

void Watcher::exiting(Findings& out) {
  for (const model::NodePtr& node : model_.order.pending()) {
    const Record* record = record_of(model::as_command(node));
    if (!record || node->gated() || node->uncertain()) continue;
    for (const std::unique_ptr<Transfer>& read : record->transfers) {
      if (read && read->fills() && !read->was_watched() && model_.host_accesses.holds(read->access))
        rules::report_never_awaited(model::as_command(node), out);
    }
  }
  let_through_.clear();
  everywhere_ = {};
  const bool is_clean = enabled() && !has_kept_pins_ && records_ + loans_ + storages_.size() == 0 && maps_.empty();
  watch::verify(!is_clean || (table_.pins().empty() && deliveries_.empty()), "nothing is pinned at a clean exit");
}

void Watcher::after_fork_in_child() {
  watch::forget_thread_id_after_fork();
  watch::forget_area_source();
  // The child may lack memory of the driver's.
  watch::self_check = false;
  watch::cancel_turn();
}

void Watcher::finish_fork() {
  stop("this process was forked from one that uses OpenCL");
  maps_.make_private_after_fork();
  settle();
}

}  // namespace clsan::layer
