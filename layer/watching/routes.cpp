#include "layer/watching/routes.h"

namespace clsan::layer {

void Routes::join(Traveller& transfer, std::shared_ptr<Route> route) {
  ++route->users;
  if (transfer.fills()) route->undelivered.push_back(&transfer);
  transfer.route_ = std::move(route);
}

void Routes::open(Route& route) {
  if (!route.detour->guarding()) return;
  // Summed first: whatever the driver stores during the copy then counts as new.
  for (Traveller* read : route.undelivered) read->checksum_ = route.detour->checksum_of(read->access_.bytes);
  route.detour->open();
}

// A read that failed, or had finished when its detour was opened, must not overwrite what the program stored since.
bool Routes::delivery_is_due(Traveller& read) {
  Route& route = *read.route_;
  if (std::erase(route.undelivered, &read) == 0) return false;
  if (!route.detour->guarding() && route.detour->checksum_of(read.access_.bytes) == read.checksum_) return false;
  // A later read may put back the very bytes that this delivery overwrites.
  for (Traveller* other : route.undelivered) other->checksum_.reset();
  return true;
}

void Routes::follow_or_open(Traveller& transfer, std::vector<model::CommandPtr>& must_land) {
  const Footprint& bytes = transfer.access_.bytes;
  const auto holds_it = [&](const auto& route) {
    return route->detour->guarding() && route->detour->bytes().covers(bytes);
  };
  // The program's code can change the source before such a write starts, and does so at its own address.
  const bool host_may_intervene =
      !transfer.fills() && (transfer.command().will_be_gated() || equipment_.model.pending_host_code > 0);
  if (auto route = host_may_intervene ? nullptr : routes_.find(bytes.bounds(), holds_it))
    return join(transfer, std::move(route));

  routes_.for_each(bytes.bounds(), [&](const std::shared_ptr<Route>& route) {
    if (!route->detour->bytes().overlaps(bytes)) return;
    open(*route);
    for (const Traveller* read : route->undelivered) {
      if (!read->access_.bytes.overlaps(bytes) || read->command().id() == 0) continue;
      if (!model::Order::happens_before(read->command(), transfer.command())) continue;
      must_land.push_back(read->access_.command->shared_from_this());
    }
  });
}

void Routes::make(Traveller& read, std::uintptr_t stack_pointer) {
  const Footprint& bytes = read.access_.bytes;
  std::vector<Range> pages = equipment_.guardable_pages(bytes, read.access_.block, stack_pointer);
  auto permit = pages.empty() ? nullptr : equipment_.permit();
  if (!permit) return;
  const Range extent{bytes.start(), std::max(bytes.bounds().end, pages.back().end)};
  auto detour = watch::Detour::make(bytes, std::move(pages));
  if (!detour) return equipment_.count(Unwatched::kernel_refused);
  auto route = std::make_shared<Route>(Route{std::move(detour), std::move(permit)});
  route->position = routes_.insert(extent, route);
  join(read, std::move(route));
}

// The program cannot look before a read is complete, and then sees its bytes and not those of the reads it covers.
void Routes::accepted(const Traveller& transfer) {
  if (!transfer.route_ || !transfer.fills() || !transfer.route_->detour->guarding()) return;
  std::erase_if(transfer.route_->undelivered, [&](const Traveller* earlier) {
    return earlier != &transfer && earlier->command().id() != 0 &&
           transfer.access_.bytes.covers(earlier->access_.bytes) &&
           model::Order::happens_before(earlier->command(), transfer.command());
  });
}

void Routes::land(Traveller& transfer) {
  if (!transfer.route_ || !transfer.fills()) return;
  open(*transfer.route_);
  if (delivery_is_due(transfer)) transfer.route_->detour->deliver(transfer.access_.bytes);
}

void Routes::ended(Traveller& transfer) {
  if (!transfer.route_) return;
  --transfer.route_->users;
  if (transfer.fills() && delivery_is_due(transfer)) transfer.route_->due.push_back(transfer.access_.bytes);
  if (unsettled_.empty() || unsettled_.back() != transfer.route_) unsettled_.push_back(transfer.route_);
}

void Routes::settle() {
  for (const std::shared_ptr<Route>& route : unsettled_) {
    if (!route->permit) continue;
    if (!route->detour->guarding()) {
      for (const Footprint& bytes : route->due) route->detour->deliver(bytes);
    } else if (route->users == 0) {
      route->detour->finish();
    } else if (!route->due.empty()) {
      open(*route);
    }
    route->due.clear();
    if (route->users > 0) continue;
    route->permit = nullptr;
    routes_.erase(route->position);
  }
  unsettled_.clear();
}

bool Routes::forbids(Range bytes) const {
  return routes_.find(bytes, [&](const auto& route) { return route->detour->guards(bytes); }) != nullptr;
}

void Routes::open(Range bytes, bool gone) {
  routes_.for_each(bytes, [&](const std::shared_ptr<Route>& route) {
    if (!route->detour->guards(bytes) && !route->detour->bytes().overlaps(bytes)) return;
    open(*route);
    if (gone) route->detour->abandon();
  });
}

}  // namespace clsan::layer
