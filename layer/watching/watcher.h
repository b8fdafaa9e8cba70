#pragma once

#include "layer/driver/traits.h"
#include "layer/watching/copied_sources.h"
#include "layer/watching/maps.h"
#include "layer/watching/polled_results.h"
#include "layer/watching/storages.h"
#include "layer/watching/transfers.h"
#include "watch/signals.h"
#include "watch/stepper.h"

namespace clsan::layer {

// How a command must differ on its way to the driver.
struct Forwarding {
  std::array<std::uintptr_t, 2> offsets{};  // for its host pointers in order, or for the pointer that it unmaps
  std::vector<DueData> deliver_first;
  bool passes_back_at_its_place = false;
  bool wants_event = false;
  bool must_end_in_call = false;  // a blocking write, which a driver may let return sooner

  bool needs_hold() const { return !deliver_first.empty() || passes_back_at_its_place; }
};

// Keeps the guards, stepping and checksums on host memory in step with the model, and has touches judged.
// They only say when to look: the verdict on a touch comes from the model alone.
//
// Whatever the driver is given is pinned first, and stays so until the driver is known to be done with it. Everything
// here needs the checker's lock, and takes effect at settle().
class Watcher {
 public:
  Watcher(model::Model& model, const report::Options& options) : resources_(model, options) {}

  bool enabled() const { return resources_.enabled(); }
  void settle();
  // Neither settle(), nor take_spent_events(), nor the deliveries' take_hurried() has anything to do.
  bool is_settled() const {
    return table_.is_applied() && storages_.is_settled() && !everywhere_ && spent_events_.empty() &&
           !deliveries_.any_hurried();
  }
  // For self_check, once it is settled.
  void verify_now_and_then();

  // The start of an OpenCL call.
  void calling(const model::Origin& call, std::uintptr_t stack_pointer, Findings& out);

  // commands.cpp. A command is either refused, or accepted and in the end completed.
  void starting(model::Command& command, std::uintptr_t stack_pointer, Forwarding& forwarding, Findings& out);
  void refused(model::Command& command);
  // The launch has run, and its first `count` accesses are new: what it really did.
  void observed(const model::Command& command, std::size_t count);
  void mapped(model::Command& command, const Traits& traits);
  // With no event, a command that was given a shadow must be complete.
  void accepted(model::Command& command, PrivateEventPtr event, const Traits& traits, std::uintptr_t stack_pointer);
  // Its call has returned, which frees its host memory, though the command has not run.
  void host_side_ended(model::Command& command);
  // A blocking write will be taken as over, with all before it, though it is not.
  void ends_unseen(const model::Command& write);
  void gate_opened(const std::vector<model::NodePtr>& nodes, Findings& out);
  // The driver must be done with them.
  void completed(const std::vector<model::NodePtr>& nodes, Findings& out);
  void failed(const model::Command& command);
  // Its outcome is unknown, though the program may have reason to think that it is over.
  void excused(const model::Command& command);
  // Before it is completed on a guess, which its pins outlast. False if it must not be yet.
  bool give_up_on(model::Command& command);
  // Null unless it owes data. To be released after the lock.
  static PrivateEventPtr event_of(const model::Command& command);
  // To be released after the lock.
  std::vector<PrivateEventPtr> take_spent_events() { return std::exchange(spent_events_, {}); }

  Deliveries& deliveries() { return deliveries_; }
  Maps& maps() { return maps_; }
  Turns& turns() { return resources_.turns; }
  PolledResults& polled() { return polled_; }

  // memory.cpp. The driver or the kernel may use the bytes for as long as the loan lives.
  class Loan;
  Loan lend(Range bytes, bool store);
  // For clsan's own stores. The guards are back when the next transaction ends.
  void without_guards(Range bytes, const std::function<void()>& work);
  void created(const model::StoragePtr& storage, const Traits& traits, std::uintptr_t stack_pointer);
  void copied_from(model::Storage& storage, Range source) {
    if (!maps_.any_in_place(source)) copied_sources_.add(storage, source);
  }
  void object_released(const model::MemObject& object);
  void svm_ending(const model::Storage& storage);
  void memory_ending(Range bytes, const model::Origin& origin, Findings& out);
  void leave_alone(Range bytes);
  // The driver may use these bytes at any time from now on.
  void pin_for_good(Range bytes);
  void stop(const std::string& cause);
  void exiting(Findings& out);
  bool shares_memory_with_children() const { return maps_.has_aliases(); }
  void after_fork_in_child();
  // Whether guards and stepping can stand in for finish_fork() for a while. It copies what the child shares.
  bool may_put_off_fork() { return maps_.has_aliases() && turns().can_step() && maps_.stop_stores_to_aliases(); }
  void finish_fork();
  void summarise(report::Summary& summary) const { resources_.summarise(summary); }

  // touches.cpp
  bool concerns(Range bytes) const;
  // Whether judging the touch would keep its origin. Taking a stack is the dearest part.
  bool needs_origin(const model::Touch& touch);
  void touched(const model::Touch& touch, Findings& out);
  // Whether an access that stepping has seen is worth a stack and stepped().
  bool step_matters(const watch::Step& step);
  void stepped(const watch::Step& step, const model::Origin& origin, Findings& out);
  // False if the fault is not clsan's.
  bool fault(const watch::Fault& fault, const model::Origin& origin, Findings& out);

 private:
  // What is kept of a command that concerns host memory.
  struct Record {
    boost::container::small_vector<Pin, 2> pins;
    std::array<std::optional<watch::FilterEntry>, 2> filtered;
    std::array<std::unique_ptr<Transfer>, 2> transfers;  // if it is sampled
    Turns::Need steps;                                   // if not
    Range pages;                                         // if commands share it
    bool maps_in_place = false;
    DeliveryPtr delivery;
    std::shared_ptr<watch::Shadow> shadow;  // which the driver may use even when nothing is owed any more
    PrivateEventPtr event;
  };

  static Record* record_of(const model::Command& command) { return static_cast<Record*>(command.watch.get()); }
  Record& record_for(model::Command& command);
  template <class Visit>
  static void for_each_transfer(const model::Command& command, Visit visit);
  void may_change(Range bytes, Findings& out);
  void give_to_driver(model::Command& command, const Footprint& bytes, Protection need, Forwarding& forwarding);
  bool shares_record(model::Command& command);
  void deliver_before(model::Command& command, const Footprint& bytes, Forwarding& forwarding);
  void start_on_host(model::Command& command, std::uintptr_t stack_pointer, Forwarding& forwarding, Findings& out);
  void start_host_side(model::Command& command, std::size_t index, bool is_sampled, std::uintptr_t stack_pointer,
                       Forwarding& forwarding, Findings& out);
  void unmap_has_begun(const model::Map& map);
  void ended(model::Command& command, bool ran, Findings& out);

  void end_frames(std::uintptr_t stack_pointer, const model::Origin& noticed, Findings& out);
  void forget_memory(Range bytes, const model::Origin& origin);

  bool may_judge(const model::Touch& touch) const;
  bool is_wrong(const model::Touch& touch);
  Range whole_around(Range bytes) const;

  Resources resources_;
  model::Model& model_ = resources_.model;
  watch::PageTable& table_ = resources_.table;
  Deliveries deliveries_;
  Maps maps_{resources_, deliveries_};
  Storages storages_{resources_};
  Transfers transfers_{resources_, deliveries_};
  CopiedSources copied_sources_{resources_};
  PolledResults polled_{resources_};

  std::vector<Pin> let_through_;  // for accesses that have been judged, until the next call
  std::vector<Range> reported_;   // the same for stepping
  std::vector<PrivateEventPtr> spent_events_;
  std::vector<std::shared_ptr<watch::Shadow>> kept_shadows_;  // of reads that were given up on
  Pin everywhere_;                                            // outlasts the commands that needed it
  std::size_t settles_until_unpinned_ = 0;
  std::array<std::weak_ptr<Record>, 2> shared_records_;  // the latest for a write, and for a read
  std::size_t records_ = 0;                              // commands that have one
  std::size_t loans_ = 0;
  std::size_t svm_commands_ = 0;
  std::size_t settles_until_verified_ = 0;
  bool has_kept_pins_ = false;
};

// It must end under the lock.
class Watcher::Loan {
 public:
  Loan(Pin pin, std::size_t& loans) : pin_(std::move(pin)), loans_(&loans) { ++loans; }
  Loan(Loan&& other) noexcept : pin_(std::move(other.pin_)), loans_(std::exchange(other.loans_, nullptr)) {}
  ~Loan() {
    if (loans_) --*loans_;
  }

 private:
  Pin pin_;
  std::size_t* loans_;
};

}  // namespace clsan::layer
