// The part of Watcher that has the host's loads and stores judged, and then lets them go on.
#include "layer/driver/call.h"
#include "layer/watching/watcher.h"

namespace clsan::layer {
namespace {

using model::Touch;

Range first_byte(Range bytes) { return Range::of(bytes.begin, 1); }
Range last_byte(Range bytes) { return Range::of(bytes.end - 1, 1); }

}  // namespace

bool Watcher::concerns(Range bytes) const {
  const auto polled = [&](const model::Model::PolledResult& result) { return result.bytes.overlaps(bytes); };
  return model_.host_accesses.find(bytes, [](const model::HostAccess&) { return true; }) ||
         model_.host_storages.find(bytes) || model_.views.find(bytes) || model_.copied_sources.find(bytes) ||
         deliveries_.any_in(bytes) || table_.forbids(bytes, true) || std::ranges::any_of(model_.polled_results, polled);
}

// While a command can reach any memory, a touch may be its own, and so have a place in the order that the host has not.
bool Watcher::may_judge(const Touch& touch) const {
  if (!resources_.options.watch_host) return false;
  if (!table_.pins().everywhere()) return true;
  const model::MapPtr map = model_.views.find(touch.bytes);
  if (map && map->unmapped && !map->unmapped->pending()) return true;
  return this_thread.uses_opencl && !this_thread.in_callback && (enabled() || map);
}

bool Watcher::needs_origin(const Touch& touch) {
  if (!may_judge(touch)) return false;
  if (touch.kind == Touch::Kind::store && model_.host_storages.find(touch.bytes)) return true;
  return is_wrong(touch);
}

bool Watcher::is_wrong(const Touch& touch) {
  if (touch.kind == Touch::Kind::load) storages_.before_load(touch.bytes);
  Findings found;
  rules::check_touch(touch, model_, found);
  return !found.empty();
}

void Watcher::touched(const Touch& touch, Findings& out) {
  if (!may_judge(touch)) return;
  if (touch.kind == Touch::Kind::load) storages_.before_load(touch.bytes);
  const std::size_t earlier = out.size();
  rules::check_touch(touch, model_, out);
  const bool wrong = out.size() > earlier;
  const bool store = touch.kind == Touch::Kind::store;
  if (store && !wrong) model_.host_stored(touch);
  if (store || wrong) storages_.touched(touch, wrong);
  if (!wrong) return;
  polled_.forget();
  maps_.misused(touch.bytes);
  transfers_.unwatch(touch.bytes);
  deliveries_.expose_as_final(touch.bytes);
}

bool Watcher::step_matters(const watch::Step& step) {
  const Touch touch{step.bytes, step.store ? Touch::Kind::store : Touch::Kind::load};
  const auto was_reported = [&](Range bytes) { return bytes.overlaps(step.bytes); };
  // What a guard will stop is judged then.
  if (!enabled() || table_.forbids(step.bytes, step.store) || std::ranges::any_of(reported_, was_reported) ||
      !may_judge(touch) || !storages_.may_judge_step(touch)) {
    return false;
  }
  if (step.store) return storages_.any_stale_in(step.bytes) || is_wrong(touch);
  // A compiler may load a neighbour along with the bytes that it needs.
  if (step.is_exact) return is_wrong(touch);
  return is_wrong({first_byte(step.bytes), touch.kind}) && is_wrong({last_byte(step.bytes), touch.kind});
}

// One finding is enough for a transfer, object or map.
Range Watcher::whole_around(Range bytes) const {
  Range whole = bytes;
  const auto is_touched = [&](const model::HostAccess& access) { return access.bytes.overlaps(bytes); };
  if (const model::HostAccess* transfer = model_.host_accesses.find(bytes, is_touched))
    whole = whole | transfer->bytes.bounds();
  if (const model::StoragePtr storage = model_.host_storages.find(bytes)) whole = whole | storage->host_range();
  if (const model::MapPtr map = model_.views.find(bytes)) whole = whole | map->view;
  return whole;
}

void Watcher::stepped(const watch::Step& step, const model::Origin& origin, Findings& out) {
  end_frames(step.sp, origin, out);
  const Range whole = whole_around(step.bytes);
  const std::size_t earlier = out.size();
  touched({step.bytes, step.store ? Touch::Kind::store : Touch::Kind::load, origin, this_thread.callback}, out);
  if (out.size() == earlier) return;
  reported_.push_back(whole);
  let_through_.push_back(table_.pin(whole, Protection::open));
  deliveries_.expose_as_final(whole);
}

bool Watcher::fault(const watch::Fault& fault, const model::Origin& origin, Findings& out) {
  const Range byte = Range::of(fault.address, 1);
  if (!table_.forbids(byte, fault.store)) return false;
  const model::MapPtr map = model_.views.find(byte);
  const Range opened = map ? map->view : table_.restricted_around(fault.address);

  // A driver may visit memory that it was given at any time, and a kernel reach SVM that it did not declare.
  const bool by_command = svm_commands_ > 0 && !this_thread.uses_opencl && model_.svm_at(byte.begin);
  if ((this_thread.call || by_command) && model_.host_storages.find(byte)) {
    storages_.unwatch(byte);
  } else {
    touched({byte, fault.store ? Touch::Kind::store : Touch::Kind::load, origin, this_thread.callback}, out);
  }
  let_through_.push_back(table_.pin(opened, Protection::open));
  reported_.push_back(opened | whole_around(byte));
  deliveries_.expose_as_final(opened);
  return true;
}

}  // namespace clsan::layer
