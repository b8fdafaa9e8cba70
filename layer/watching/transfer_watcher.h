#pragma once

#include <unordered_map>

#include "layer/watching/equipment.h"
#include "watch/detour.h"

namespace clsan::layer {

// Watches the host side of pending reads and writes.
//
// A read into the program's plain memory takes a detour. The source of a write is made read-only. What no page can
// cover gets watchpoints, for a read, or a checksum, for a write.
class TransferWatcher {
 public:
  // Memory that another watcher guards, or that the driver uses in ways of its own.
  enum class Memory { plain, view, storage };

  explicit TransferWatcher(Equipment& equipment) : equipment_(equipment) {}

  // Before the driver sees it. Returns the offset to the driver's address, and adds to `must_land` the earlier reads
  // whose data has to be in the program's memory before this command starts.
  std::uintptr_t starting(const model::Command& command, const model::HostAccess& access, Memory memory,
                          std::uintptr_t stack_pointer, std::vector<model::CommandPtr>& must_land, Findings& out);
  void accepted(const model::Command& command, std::uintptr_t stack_pointer,
                const std::function<bool(Range, bool)>& guarded);
  bool takes_detour(const model::Command& command) const;

  void waiting_for(const model::Nodes& awaited);

  // Complete, or refused. The detours are dealt with at the next settle(), when all that ended together have.
  void ended(const model::Command& command, const model::Origin& noticed, Findings& out);
  void settle();

  // The driver has finished the command, though the program has not waited for it.
  void land(const model::Command& command);

  void check_gated_sources(const model::Origin& noticed, Findings& out,
                           const std::function<void(const Footprint&)>& visit);
  void exiting(Findings& out);

  bool forbids(Range bytes, bool store) const;
  bool has_detour_in(Range bytes) const { return routes_.find(bytes) != nullptr; }

  // Stops watching transfers that overlap `bytes`. With `gone`, nothing is ever delivered there.
  void open(Range bytes, bool gone = false);
  void let_go(const model::Command& command);

 private:
  struct Transfer;

  // A detour and the transfers that use it.
  struct Route {
    std::unique_ptr<watch::Detour> detour;
    std::unique_ptr<Equipment::Permit> permit;
    RangeIndex<std::shared_ptr<Route>>::Position position;
    std::vector<Transfer*> undelivered;
    std::vector<Footprint> due;
    std::size_t users = 0;
  };

  struct SourceGuard {
    std::vector<Range> pages;
    std::unique_ptr<Equipment::Permit> permit;
    RangeIndex<std::shared_ptr<SourceGuard>>::Position position;
    std::size_t users = 0;
    bool lifted = false;
  };

  struct Transfer {
    Transfer(const model::Command& command, const model::HostAccess& access, Memory memory)
        : command(command), access(access), memory(memory), filtered(program_memory, access.bytes.bounds()) {}
    bool fills() const { return likely(access.writes); }

    const model::Command& command;
    const model::HostAccess& access;
    Memory memory;
    watch::FilterEntry filtered;
    std::shared_ptr<Route> route;
    std::shared_ptr<SourceGuard> guard;
    std::unique_ptr<char[]> staged;
    std::shared_ptr<Equipment::Frame> frame;
    std::optional<RangeIndex<Transfer*>::Position> position;  // while it has a checksum or watchpoints
    boost::container::small_vector<Footprint, 1> summed;
    std::optional<std::uint64_t> checksum;  // of `summed`; for a read, of its detour when that was opened
    bool watched = false;
  };

  template <class Visit>
  void for_each_of(const model::Command& command, Visit visit);
  bool follow_or_open_routes(Transfer& transfer, std::vector<model::CommandPtr>& must_land);
  void join(Transfer& transfer, std::shared_ptr<Route> route);
  bool driver_has_address(const Footprint& bytes) const;
  bool is_staged(const model::Command& command) const;
  void stage(Transfer& write);
  void make_route(Transfer& read, std::uintptr_t stack_pointer);
  void open_route(Route& route);
  bool delivery_is_due(Transfer& read);
  void watch_read(Transfer& read, const std::function<bool(Range, bool)>& guarded);
  void watch_write(Transfer& write, std::uintptr_t stack_pointer, const std::function<bool(Range, bool)>& guarded);
  void guard_source(Transfer& write, std::uintptr_t stack_pointer);
  void lift(SourceGuard& guard);
  void verify(Transfer& write, const model::Origin& noticed, Findings& out);
  void unwatch(Transfer& transfer);

  Equipment& equipment_;
  std::unordered_multimap<const model::Command*, Transfer> transfers_;
  RangeIndex<std::shared_ptr<Route>> routes_;
  RangeIndex<std::shared_ptr<SourceGuard>> source_guards_;
  RangeIndex<Transfer*> summed_writes_;
  RangeIndex<Transfer*> watched_reads_;
  std::vector<Transfer*> gated_writes_;
  std::size_t staged_bytes_ = 0;
  std::vector<std::shared_ptr<Route>> unsettled_;
};

}  // namespace clsan::layer
