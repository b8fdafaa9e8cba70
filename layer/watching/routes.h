#pragma once

#include "layer/watching/equipment.h"
#include "watch/detour.h"

namespace clsan::layer {

// Sends pending reads on detours, lets later transfers follow them there, and brings the data back in the right order.
class Routes {
  struct Route;

 public:
  // One transfer's part in this. It must not move while it is on a route.
  class Traveller {
   public:
    explicit Traveller(const model::HostAccess& access) : access_(access) {}
    Traveller(const Traveller&) = delete;

    bool on_route() const { return route_ != nullptr; }
    std::uintptr_t offset_for_driver() const { return route_ ? route_->detour->for_driver(0) : 0; }

   private:
    friend class Routes;
    const model::Command& command() const { return *access_.command; }
    bool fills() const { return likely(access_.writes); }

    const model::HostAccess& access_;
    std::shared_ptr<Route> route_;
    std::optional<std::uint64_t> checksum_;  // of its bytes on the detour, when that was opened
  };

  explicit Routes(Equipment& equipment) : equipment_(equipment) {}

  // A transfer wholly within a detour uses it too. Any other needs the data back at the program's address: the
  // earlier reads that must land before it starts are added to `must_land`.
  void follow_or_open(Traveller& transfer, std::vector<model::CommandPtr>& must_land);

  // For a read whose destination the driver does not have yet. It may get none.
  void make(Traveller& read, std::uintptr_t stack_pointer);

  void accepted(const Traveller& transfer);

  // The driver has finished the transfer, though the program has not waited for it.
  void land(Traveller& transfer);

  // Complete, or refused. Its detour is dealt with at the next settle(), when all that ended together have.
  void ended(Traveller& transfer);
  void settle();

  bool empty() const { return routes_.empty(); }
  bool any_in(Range bytes) const { return routes_.find(bytes) != nullptr; }
  bool forbids(Range bytes) const;

  // With `gone`, nothing is ever delivered there.
  void open(Range bytes, bool gone);

 private:
  // A detour and the transfers that use it.
  struct Route {
    std::unique_ptr<watch::Detour> detour;
    std::unique_ptr<Equipment::Permit> permit;
    RangeIndex<std::shared_ptr<Route>>::Position position;
    std::vector<Traveller*> undelivered;
    std::vector<Footprint> due;
    std::size_t users = 0;
  };

  static void join(Traveller& transfer, std::shared_ptr<Route> route);
  static void open(Route& route);
  static bool delivery_is_due(Traveller& read);

  Equipment& equipment_;
  RangeIndex<std::shared_ptr<Route>> routes_;
  std::vector<std::shared_ptr<Route>> unsettled_;
};

}  // namespace clsan::layer
