#pragma once

#include "layer/watching/routes.h"
#include "layer/watching/source_guards.h"

namespace clsan::layer {

// Chooses how the host side of each pending read and write is watched.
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
  std::uintptr_t starting(model::HostAccess& access, Memory memory, std::uintptr_t stack_pointer,
                          std::vector<model::CommandPtr>& must_land, Findings& out);
  void accepted(const model::Command& command, std::uintptr_t stack_pointer,
                const std::function<bool(Range, bool)>& guarded);
  static bool takes_detour(const model::Command& command);

  void waiting_for(const model::Nodes& awaited);

  // Complete, or refused. The detours are dealt with at the next settle(), when all that ended together have.
  void ended(model::Command& command, const model::Origin& noticed, Findings& out);
  void settle() { routes_.settle(); }

  // The driver has finished the command, though the program has not waited for it.
  void land(const model::Command& command);

  // No user event holds the command back any more.
  void freed_to_run(const model::Command& command, const model::Origin& noticed, Findings& out);
  void exiting(Findings& out);

  bool forbids(Range bytes, bool store) const;
  bool has_detour_in(Range bytes) const { return routes_.any_in(bytes); }

  // Stops watching transfers that overlap `bytes`. With `gone`, nothing is ever delivered there.
  void open(Range bytes, bool gone = false);
  void let_go(const model::Command& command);

 private:
  struct Transfer {
    Transfer(const model::HostAccess& access, Memory memory)
        : command(*access.command), access(access), memory(memory), filtered(program_memory, access.bytes.bounds()) {}
    bool fills() const { return likely(access.writes); }

    const model::Command& command;
    const model::HostAccess& access;
    Memory memory;
    watch::FilterEntry filtered;
    Routes::Traveller traveller{access};
    std::shared_ptr<SourceGuards::Guard> guard;
    std::unique_ptr<char[]> staged;
    std::shared_ptr<Equipment::Frame> frame;
    std::optional<RangeIndex<Transfer*>::Position> position;  // while it has a checksum or watchpoints
    boost::container::small_vector<Footprint, 1> summed;
    std::optional<std::uint64_t> checksum;  // of `summed`
    bool watched = false;
  };

  static Transfer* transfer_of(const model::HostAccess& access) { return static_cast<Transfer*>(access.watch.get()); }
  template <class Visit>
  static void for_each_of(const model::Command& command, Visit visit);
  bool driver_has_address(const Footprint& bytes) const;

  void stage(Transfer& write);
  void watch_read(Transfer& read, const std::function<bool(Range, bool)>& guarded);
  void watch_write(Transfer& write, std::uintptr_t stack_pointer, const std::function<bool(Range, bool)>& guarded);
  void verify(Transfer& write, bool held_back, const model::Origin& noticed, Findings& out);
  void unwatch(Transfer& transfer);

  Equipment& equipment_;

  Routes routes_{equipment_};
  SourceGuards source_guards_{equipment_};
  RangeIndex<Transfer*> summed_writes_;
  RangeIndex<Transfer*> watched_reads_;

  std::size_t staged_bytes_ = 0;
};

}  // namespace clsan::layer
