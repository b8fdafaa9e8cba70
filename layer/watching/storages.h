#pragma once

#include <unordered_map>

#include "layer/watching/resources.h"
#include "layer/watching/slack.h"
#include "watch/page_filter.h"

namespace clsan::layer {

// Watches memory that is both the program's and an object's: that of CL_MEM_USE_HOST_PTR and of coarse-grained SVM.
// The driver has the same address, so guards hold only while no command pins it.
//
// The host may store to a host pointer at nearly any time, if an in-place write follows. So no guard stands against
// that: a checksum finds changes that were not published, and stepping finds loads of results that were not fetched.
class Storages {
 public:
  explicit Storages(Resources& resources) : resources_(resources) {}

  void created(const model::StoragePtr& storage, bool may_guard, std::uintptr_t stack_pointer);
  void released(const model::Storage& storage);

  // Before the command takes its pins, and once it is complete or refused.
  void command_starting(const model::Command& command, const model::Access& access, Findings& out);
  void access_added(const model::Access& access);
  void command_ended(const model::Access& access, bool ran, Findings& out);

  // Asks for the watching to be brought in step with the model at the next settle().
  void changed(const model::Storage& storage);
  void settle();
  bool is_settled() const { return changed_.empty(); }

  // From now on something other than the host may store there.
  void may_change(Range bytes);
  // Tells the model of stores that nothing saw, before a load is judged.
  void before_load(Range bytes);
  void touched(const model::Touch& touch, bool wrong);
  // Whether the model can be trusted with a touch that stepping has seen.
  bool may_judge_step(const model::Touch& touch);
  bool any_stale_in(Range bytes);
  // For good.
  void unwatch(Range bytes);

  std::size_t size() const { return entries_.size(); }
  void verify_all() const;

 private:
  struct Permitted {
    std::vector<Range> closed;
    std::vector<Range> read_only;
    bool operator==(const Permitted&) const = default;
  };
  struct Entry {
    model::StoragePtr storage;
    std::optional<watch::FilterEntry> filtered;
    Frames::Handle frame;
    Pin in_view;                  // the driver has this part of a view for as long as the object lives
    Range pages;                  // that may be guarded
    std::vector<Range> to_touch;  // before the first guard
    bool is_sampled = true;
    Permitted permitted;
    std::vector<Guard> guards;
    Turns::Need steps;
    std::uint64_t gaps_before = 0;  // in the stepping, when its latest command ended
    std::optional<Slack> slack;     // of its only map, while no command uses it
    bool map_is_misused = false;
    std::optional<std::uint64_t> checksum;
    bool lacks_checksum = false;  // that was due, so a store by the host can have gone unseen
    Range summed_stale;
    std::uint64_t checksum_epoch = 0;
    bool host_had_its_turn = false;  // since the checksum was last compared
    std::size_t commands = 0;
    bool watched = true;
    bool is_on_stack = false;
    bool listed = false;
  };

  Entry* entry_of(const model::Storage& storage);
  template <class Visit>
  void for_each_entry(Range bytes, Visit visit);
  Permitted permitted(const Entry& entry) const;
  static bool is_followed(const Entry& entry);
  bool needs_steps(const Entry& entry) const;
  void watch_slack(Entry& entry);
  void refresh(Entry& entry);
  bool may_sum(const Entry& entry, const model::Map* ending) const;
  std::optional<std::uint64_t> checksum_of(const Entry& entry);
  void sum(Entry& entry);
  bool has_changed(Entry& entry);

  Resources& resources_;
  std::unordered_map<const model::Storage*, Entry> entries_;
  std::vector<const model::Storage*> changed_;
  std::size_t stale_bytes_summed_ = 0;
  std::uint64_t epoch_ = 0;  // ends all checksums at once
};

}  // namespace clsan::layer
