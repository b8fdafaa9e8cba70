#include "layer/watching/deliveries.h"

#include "watch/self_check.h"

// ThreadSanitizer's, and null without it.
extern "C" [[gnu::weak]] void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreReadsEnd(const char* file, int line);

namespace clsan::layer {
namespace {

// Reads a shadow that the driver may be filling. Bytes that are torn by that are ones that nothing may use before the
// delivery, which overwrites them.
template <class Read>
void racing_with_the_driver(Read read) {
  if (AnnotateIgnoreReadsBegin) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  read();
  if (AnnotateIgnoreReadsEnd) AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
}

using State = Delivery::State;

Range bounds_of(const Delivery& delivery) { return delivery.shadow->bytes().bounds(); }

// Moved pages and the driver's own memory cost nothing more.
std::size_t memory_taken(const Delivery& delivery) {
  return delivery.command->map || delivery.shadow->join() != watch::Shadow::Join::copied
             ? 0
             : delivery.shadow->bytes().size();
}

}  // namespace

template <class Visit>
void Deliveries::for_each_in(Range bytes, Visit visit) const {
  for (auto at = due_.upper_bound(bytes.begin); at != due_.end() && bounds_of(*at->second).overlaps(bytes);) {
    const DeliveryPtr delivery = at++->second;
    visit(delivery);
  }
}

DeliveryPtr Deliveries::add(model::Command& command, std::shared_ptr<watch::Shadow> shadow, std::vector<Guard> guards) {
  auto delivery =
      std::make_shared<Delivery>(Delivery{command.shared_from_this(), std::move(shadow), std::move(guards)});
  watch::verify(!any_in(bounds_of(*delivery)), "shadows are disjoint");
  due_.emplace(bounds_of(*delivery).end, delivery);
  by_command_.emplace(&command, delivery);
  copied_bytes_ += delivery->copied_bytes = memory_taken(*delivery);
  return delivery;
}

void Deliveries::accepted(const DeliveryPtr& delivery, PrivateEventPtr event) {
  if (delivery->state != State::due) return;
  delivery->event = std::move(event);
  if (std::exchange(delivery->hurried, false)) hurry(delivery);
}

bool Deliveries::any_in(Range bytes) const {
  const auto first = due_.upper_bound(bytes.begin);
  return first != due_.end() && bounds_of(*first->second).overlaps(bytes);
}

void Deliveries::expose(Delivery& delivery) {
  if (std::exchange(delivery.exposed, true)) return;
  delivery.guards.clear();
  racing_with_the_driver([&] { delivery.shadow->to_program(false); });
}

void Deliveries::expose(Range bytes) {
  for_each_in(bytes, [](const DeliveryPtr& delivery) { expose(*delivery); });
}

void Deliveries::expose_as_final(Range bytes) {
  for_each_in(bytes, [](const DeliveryPtr& delivery) {
    if (delivery->exposed) return;
    // Summed first: whatever the driver stores during the copy then counts as new.
    racing_with_the_driver([&] { delivery->looked = delivery->shadow->driver_checksum(); });
    expose(*delivery);
  });
}

void Deliveries::drop(Range bytes) {
  for_each_in(bytes, [&](const DeliveryPtr& delivery) {
    expose(*delivery);
    if (delivery->shadow->bytes().overlaps(bytes)) cancel(*delivery);
  });
}

void Deliveries::needed_by(const model::Command& command, const Footprint& bytes, std::vector<DueData>& out) const {
  const auto comes_first = [&](const auto& earlier) {
    return earlier && earlier->id() != 0 && model::Order::happens_before(*earlier, command);
  };
  for_each_in(bytes.bounds(), [&](const DeliveryPtr& delivery) {
    if (!delivery->event || !comes_first(delivery->command) || !delivery->shadow->bytes().overlaps(bytes)) return;
    // One held command is enough for all that follow it.
    if (comes_first(delivery->held) || delivery->held.get() == &command) return;
    delivery->held = command.shared_from_this();
    out.push_back({delivery, delivery->event});
  });
}

std::vector<DueData> Deliveries::behind(const model::Nodes& nodes) const {
  std::vector<DueData> found;
  if (empty()) return found;
  for (const model::NodePtr& node : model::Order::pending_ancestry(nodes)) {
    const auto entry = by_command_.find(node.get());
    if (entry != by_command_.end() && entry->second->event && !node->gated())
      found.push_back({entry->second, entry->second->event});
  }
  return found;
}

void Deliveries::hurry(const DeliveryPtr& delivery) {
  if (delivery->state != State::due || std::exchange(delivery->hurried, true)) return;
  expose(*delivery);
  if (delivery->event) hurried_.push_back({delivery, delivery->event});
}

std::vector<DueData> Deliveries::hurry_all() {
  for_each_in(kEverywhere, [&](const DeliveryPtr& delivery) { hurry(delivery); });
  return take_hurried();
}

void Deliveries::make(Delivery& delivery, bool succeeded) {
  if (delivery.state != State::due) return;
  delivery.guards.clear();
  // Until it is exposed, a read's shadow has the only copy of the program's bytes.
  const bool is_owed = succeeded || (!delivery.exposed && !delivery.command->map);
  if (is_owed && !(delivery.looked && delivery.looked == delivery.shadow->driver_checksum()))
    watch::verify(delivery.shadow->to_program(true), "clsan's own copies do not fault");
  cancel(delivery);
  if (succeeded) delivery.state = State::delivered;
}

void Deliveries::cancel(Delivery& delivery) {
  if (delivery.state != State::due) return;
  delivery.state = State::dropped;
  copied_bytes_ -= delivery.copied_bytes;
  by_command_.erase(delivery.command.get());
  due_.erase(bounds_of(delivery).end);
  // Callbacks may keep the delivery beyond the lock. The command's own record keeps what the driver still needs.
  delivery.guards.clear();
  delivery.shadow = nullptr;
  delivery.event = nullptr;
  delivery.held = nullptr;
}

void Deliveries::verify_all() const {
  std::uintptr_t last_end = 0;
  for (const auto& [end, delivery] : due_) {
    watch::verify(bounds_of(*delivery).begin >= std::exchange(last_end, end), "shadows are disjoint");
    watch::verify(delivery->command->pending(), "each read is delivered when it completes");
    watch::verify(delivery->command->map || delivery->exposed || !delivery->guards.empty(),
                  "a destination is guarded until it is exposed");
  }
}

}  // namespace clsan::layer
