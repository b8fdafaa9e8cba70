// The part of HostWatcher that has the host's loads and stores judged, and then lets them go on.
#include "layer/watching/host_watcher.h"

namespace clsan::layer {
namespace {

using model::Touch;

// A watchpoint that only ever meets a neighbour's string costs time and finds nothing.
constexpr unsigned kMaxIgnoredTraps = 32;

}  // namespace

bool HostWatcher::forbids(Range bytes, bool store) const {
  return maps_.forbids(bytes, store) || transfers_.forbids(bytes, store) || storages_.forbids(bytes, store);
}

bool HostWatcher::concerns(Range bytes) const {
  const auto any = [](const model::Access&) { return true; };
  const auto polled = [&](const model::Model::PolledResult& result) { return result.bytes.overlaps(bytes); };
  return model_.host_accesses.find(bytes, any) || model_.host_storages.find(bytes) || model_.views.find(bytes) ||
         model_.copied_sources.find(bytes) || storages_.has_twin_in(bytes) || transfers_.has_detour_in(bytes) ||
         std::ranges::any_of(model_.polled_results, polled);
}

void HostWatcher::touched(const Touch& touch, Findings& out) {
  if (!equipment_.options.watch_host) return;
  const bool store = touch.kind == Touch::Kind::store;
  const std::size_t earlier = out.size();
  if (enabled() || model_.views.find(touch.bytes)) rules::check_touch(touch, model_, out);
  const bool wrong = out.size() > earlier;
  if (store && !wrong) model_.host_stored(touch);
  if (wrong) forget_polled();

  if (maps_.forbids(touch.bytes, store)) maps_.open(touch.bytes);
  if (wrong || transfers_.forbids(touch.bytes, store)) transfers_.open(touch.bytes);
  // A system call may block for long, and must not find the guard back when it gets its data.
  const bool may_block = touch.origin.call && store;
  const bool forbidden = storages_.forbids(touch.bytes, store);
  if (wrong || forbidden || (store && !touch.origin.call)) storages_.open(touch.bytes, may_block && forbidden);
}

bool HostWatcher::watchpoint_hit(const Hit& hit, Findings& out) {
  end_frames(hit.thread, hit.fault.sp, hit.origin, out);
  const auto found = equipment_.watchpoints.hit(hit.thread, hit.fault.address);
  if (!found) return true;
  if (!hit.loads_exactly && found->store != true) {
    if (++ignored_traps_ % kMaxIgnoredTraps == 0) equipment_.watchpoints.unwatch(found->owner);
    return true;
  }
  equipment_.watchpoints.unwatch(found->owner);
  const Touch::Kind kind = !found->store ? Touch::Kind::either : *found->store ? Touch::Kind::store : Touch::Kind::load;
  touched({found->bytes, kind, hit.origin, hit.callback}, out);
  return true;
}

bool HostWatcher::hit(const Hit& hit, Findings& out) {
  if (hit.fault.source == watch::Fault::Source::watchpoint) return watchpoint_hit(hit, out);
  const Range byte = Range::of(hit.fault.address, 1);
  if (!forbids(byte, hit.fault.store)) return false;

  // A driver may visit memory that it was given at any time, and a kernel reach SVM that it did not declare.
  const bool by_command = svm_commands_ > 0 && !hit.thread_uses_opencl && model_.svm_at(byte.begin);
  if ((hit.inside_driver || by_command) && storages_.forbids(byte, hit.fault.store)) {
    storages_.open(byte, true);
    return true;
  }
  touched({byte, hit.fault.store ? Touch::Kind::store : Touch::Kind::load, hit.origin, hit.callback}, out);
  return true;
}

}  // namespace clsan::layer
