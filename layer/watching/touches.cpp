// The part of Watcher that has the host's loads and stores judged, and then lets them go on.
#include "layer/driver/call.h"
#include "layer/watching/watcher.h"

namespace clsan::layer {
namespace {

using model::Touch;

// A watchpoint that only ever meets a neighbour's string costs time and finds nothing.
constexpr unsigned kMaxIgnoredTraps = 32;

}  // namespace

bool Watcher::concerns(Range bytes) const {
  const auto polled = [&](const model::Model::PolledResult& result) { return result.bytes.overlaps(bytes); };
  return model_.host_accesses.find(bytes, [](const model::Access&) { return true; }) ||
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
  if (store || wrong) storages_.touched(touch.bytes);
  if (!wrong) return;
  polled_.forget();
  maps_.misused(touch.bytes);
  transfers_.unwatch(touch.bytes);
  deliveries_.expose_as_final(touch.bytes);
}

void Watcher::watchpoint_hit(const watch::Fault& fault, const model::Origin& origin, Findings& out) {
  if (!this_thread.call) end_frames(fault.sp, origin, out);
  // Asked for a driver's access too, which must not count towards the next one.
  const auto found = resources_.watchpoints.hit(fault.address);
  if (!found || this_thread.call) return;
  if (found->store != true && !watch::Watchpoints::loads_exactly(fault.pc)) {
    if (++ignored_traps_ % kMaxIgnoredTraps == 0) resources_.watchpoints.unwatch(found->owner);
    return;
  }
  resources_.watchpoints.unwatch(found->owner);
  const Touch::Kind kind = !found->store ? Touch::Kind::either : *found->store ? Touch::Kind::store : Touch::Kind::load;
  touched({found->bytes, kind, origin, this_thread.callback}, out);
}

bool Watcher::fault(const watch::Fault& fault, const model::Origin& origin, Findings& out) {
  if (fault.source == watch::Fault::Source::watchpoint) {
    watchpoint_hit(fault, origin, out);
    return true;
  }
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
  deliveries_.expose_as_final(opened);
  return true;
}

}  // namespace clsan::layer
