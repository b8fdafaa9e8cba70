#pragma once

#include <unordered_map>

#include "layer/watching/equipment.h"
#include "watch/shared_pages.h"

namespace clsan::layer {

// Guards memory that is both the program's and an object's: that of CL_MEM_USE_HOST_PTR and of coarse-grained SVM.
//
// Where the driver can be given a twin, a second address of the same pages, the program's side is guarded all the
// time. Other memory is guarded in place, only while no command uses it.
class StorageWatcher {
 public:
  // What a new object is to be made over.
  struct Backing {
    std::shared_ptr<watch::SharedPages> twin;  // must outlive the driver's object
    std::uintptr_t offset = 0;                 // to the driver's address
    std::vector<Range> pages;
    Range block;
    bool over_alias_limit = false;
  };

  explicit StorageWatcher(Equipment& equipment) : equipment_(equipment) {}

  // Before the driver sees the memory. With no call site it gets no twin: SVM has one address for both sides.
  Backing back(Range bytes, std::optional<std::uint32_t> site, std::uintptr_t stack_pointer, bool may_guard);
  void created(const model::StoragePtr& storage, const Backing& backing);
  void forget(const model::Storage& storage);

  // From before a command reaches the driver until it is complete or refused.
  void hold(const model::Command& command, const model::Access& access);
  void release(const model::Command& command, const model::Access& access);

  // The same for the host side of a transfer. Returns the offset to the driver's address.
  std::uintptr_t hold_host(const model::HostAccess& access, std::vector<model::StoragePtr>& held);
  void release(const model::Storage& storage);

  // Asks for the guards to be brought in step with the model at the next settle().
  void changed(const model::Storage& storage);
  void settle();

  bool forbids(Range bytes, bool store) const;

  // Until the next command on it or, with `for_good`, for good.
  void open(Range bytes, bool for_good);

  // The memory stops being the storage of anything, and shared if it was.
  void memory_ending(Range bytes, bool keep_contents);
  void dissolve_twins(Range bytes, bool keep_contents);
  bool has_twin_in(Range bytes) const { return twins_.find(bytes) != nullptr; }
  bool has_twins() const { return !twins_.empty(); }

 private:
  struct Twin {
    Range home;
    std::shared_ptr<watch::SharedPages> pages;
    watch::FilterEntry filtered;
    RangeIndex<std::shared_ptr<Twin>>::Position position;
  };

  struct Entry {
    model::StoragePtr storage;
    std::optional<watch::FilterEntry> filtered;
    std::optional<watch::PageGuard> guard;
    std::unique_ptr<Equipment::Permit> permit;
    std::shared_ptr<Equipment::Frame> frame;
    std::optional<std::uint64_t> checksum;
    std::optional<Range> watched_word;
    std::size_t holds = 0;
    bool twinned = false;
    bool opened = false;
    bool abandoned = false;
    bool listed = false;
  };

  Entry* entry_of(const model::Storage& storage) const;
  template <class Visit>
  void for_each_entry(Range bytes, Visit visit) const;
  watch::Plan plan_for(const Entry& entry) const;
  void guard(Entry& entry);
  void watch_unguarded(Entry& entry, const watch::Plan& plan);
  void lift(Entry& entry);

  Equipment& equipment_;
  std::unordered_map<const model::Storage*, std::unique_ptr<Entry>> entries_;
  RangeIndex<std::shared_ptr<Twin>> twins_;
  std::unordered_map<std::uint32_t, int> twins_by_site_;
  std::vector<const model::Storage*> changed_;
};

}  // namespace clsan::layer
