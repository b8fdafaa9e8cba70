#pragma once

#include <boost/intrusive/any_hook.hpp>
#include <boost/intrusive/list.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/footprint.h"
#include "base/range_index.h"
#include "model/order.h"
#include "model/origin.h"

namespace clsan::model {

struct Command;
struct MemObject;

// How a kernel reaches some memory, for the wording of findings.
struct KernelArgument {
  std::string kernel;
  std::optional<std::uint32_t> index;  // none for SVM that is only declared with clSetKernelExecInfo
  std::string name;                    // empty if the driver does not say
  const char* why_written = nullptr;
};

// What one command does to some bytes.
struct ByteAccess {
  enum class Logged : std::uint8_t { no, listed, indexed };

  Footprint bytes;
  Certainty reads = Certainty::no;
  Certainty writes = Certainty::no;
  bool exact = true;      // false for a kernel that touches some of `bytes`
  bool observed = false;  // a twin has judged its loads and entered its stores in the definedness
  Logged logged = Logged::no;
  bool may_supersede = false;  // settled when it is logged
  bool named_as_usm = false;   // to a kernel, by a call of that extension
  Command* command = nullptr;
  boost::intrusive::any_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> position;

  // Whether any one of `bytes` is written: a kernel that surely writes some may still leave that one alone.
  Certainty writes_each_byte() const { return exact ? writes : std::min(writes, Certainty::guessed); }
};

using AccessHook = boost::intrusive::member_hook<ByteAccess, decltype(ByteAccess::position), &ByteAccess::position>;

// To an object's storage.
struct Access : ByteAccess {
  std::shared_ptr<MemObject> object;
  std::shared_ptr<const KernelArgument> argument;

  // A kernel can reach all of an SVM block, but programs share blocks out in parts. So it is presumed to touch only
  // this: the byte that its pointer names, or none if the block is merely declared. A migration names its own part.
  Range aim = kEverywhere;

  bool is_aimed() const { return aim != kEverywhere; }
  // Such an unmap has nothing to fetch.
  bool is_unmap_after_reading() const;
};

// To the program's memory, on the host side of a transfer.
struct HostAccess : ByteAccess {
  Range block;  // the heap or SVM block that it starts in, if known
};

bool conflict_is_certain(const Access& a, const Access& b);

// A correct program has few candidates for a conflict; the limit keeps a wrong one from taking quadratic time.
constexpr std::size_t kSearchLimit = 64;

// The accesses of pending commands. One that a later command follows and covers is dropped early: whatever races
// with it races with the later one too.
//
// Most logs are never searched where they have entries. So entries are only listed, and indexed, or dropped, by the
// first search that needs it.
template <class Entry>
class AccessLog {
 public:
  AccessLog();
  AccessLog(AccessLog&&) noexcept;
  AccessLog& operator=(AccessLog&&) noexcept;
  ~AccessLog();

  // The access must stay where it is, with the same bytes, until it is forgotten.
  void record(Entry& access);
  void forget(Entry& access) { remove(access); }
  bool empty() const { return readers_.count + writers_.count == 0; }
  // False once it is forgotten or dropped.
  bool holds(const Entry& access) const;

  // These offer `accept` the accesses that share a byte with `bytes`, until it has refused `limit` of them.
  template <class Accept>
  const Entry* find_writer(const Footprint& bytes, Accept accept, std::size_t limit = kSearchLimit) const {
    return writers_.may_overlap(bytes) ? find_in(true, bytes, Test(accept), limit) : nullptr;
  }
  template <class Accept>
  const Entry* find(const Footprint& bytes, Accept accept, std::size_t limit = kSearchLimit) const {
    if (const Entry* writer = find_writer(bytes, std::ref(accept), limit)) return writer;
    return readers_.may_overlap(bytes) ? find_in(false, bytes, Test(accept), limit) : nullptr;
  }

  template <class Accept>
  void forget_all(Range range, Accept accept) {
    while (const Entry* access = find(range, std::ref(accept), SIZE_MAX)) forget(const_cast<Entry&>(*access));
  }

  // A logged access that conflicts with `access` and is not ordered before it.
  const Entry* find_race(const Entry& access) const;

 private:
  // Refers to a predicate, which unlike std::function never allocates.
  class Test {
   public:
    template <class Accept>
    explicit Test(Accept& accept)
        : accept_(&accept),
          call_([](void* its, const Entry& access) -> bool { return (*static_cast<Accept*>(its))(access); }) {}
    bool operator()(const Entry& access) const { return call_(accept_, access); }

   private:
    void* accept_;
    bool (*call_)(void*, const Entry&);
  };
  struct Group {
    std::size_t count = 0;
    Range hull;  // of all entries since it was last empty

    bool may_overlap(const Footprint& bytes) const { return count > 0 && hull.overlaps(bytes.bounds()); }
  };
  struct Indexes;

  Group& group_of(const Entry& access) const { return likely(access.writes) ? writers_ : readers_; }
  void remove(Entry& access) const;
  void index_listed() const;
  Entry* find_in(bool writers, const Footprint& bytes, const Test& accept, std::size_t limit) const;

  mutable Group readers_;
  mutable Group writers_;
  NodeSummary commands_;  // of all entries since it was last empty
  mutable boost::intrusive::list<ByteAccess, boost::intrusive::any_to_list_hook<AccessHook>,
                                 boost::intrusive::constant_time_size<false>>
      listed_;  // oldest first
  mutable std::unique_ptr<Indexes> indexes_;
};

}  // namespace clsan::model
