#pragma once

#include <boost/intrusive/set_hook.hpp>
#include <memory>
#include <optional>
#include <string>

#include "base/footprint.h"
#include "base/range_index.h"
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
  Footprint bytes;
  Certainty reads = Certainty::no;
  Certainty writes = Certainty::no;
  bool exact = true;      // false for a kernel that touches some of `bytes`
  bool observed = false;  // a twin has judged its loads and entered its stores in the definedness
  bool logged = false;
  bool named_as_usm = false;  // to a kernel, by a call of that extension
  Command* command = nullptr;
  boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>,
                                    boost::intrusive::optimize_size<true>>
      position;

  // Whether any one of `bytes` is written: a kernel that surely writes some may still leave that one alone.
  Certainty writes_each_byte() const { return exact ? writes : std::min(writes, Certainty::guessed); }
};

// To an object's storage.
struct Access : ByteAccess {
  std::shared_ptr<MemObject> object;
  std::shared_ptr<const KernelArgument> argument;

  // A kernel can reach all of an SVM block, but programs share blocks out in parts. So it is presumed to touch only
  // this: the byte that its pointer names, or none if the block is merely declared. A migration names its own part.
  Range aim = kEverywhere;

  bool is_aimed() const { return aim != kEverywhere; }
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
template <class Entry>
class AccessLog {
 public:
  AccessLog();
  AccessLog(AccessLog&&) noexcept;
  AccessLog& operator=(AccessLog&&) noexcept;
  ~AccessLog();

  // The access must stay where it is, with the same bytes, until it is forgotten.
  void record(Entry& access);
  void forget(Entry& access);
  bool empty() const;

  // These offer `accept` the accesses that share a byte with `bytes`, until it has refused `limit` of them.
  template <class Accept>
  const Entry* find_writer(const Footprint& bytes, Accept accept, std::size_t limit = kSearchLimit) const {
    return find_in(true, bytes, Test(accept), limit);
  }
  template <class Accept>
  const Entry* find(const Footprint& bytes, Accept accept, std::size_t limit = kSearchLimit) const {
    const Entry* writer = find_in(true, bytes, Test(accept), limit);
    return writer ? writer : find_in(false, bytes, Test(accept), limit);
  }

  template <class Accept>
  void forget_all(Range range, Accept accept) {
    for (const bool writers : {false, true}) {
      while (Entry* access = find_in(writers, range, Test(accept), SIZE_MAX)) forget(*access);
    }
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
  struct Indexes;

  Entry* find_in(bool writers, const Footprint& bytes, const Test& accept, std::size_t limit) const;

  std::unique_ptr<Indexes> indexes_;  // from the first access on
};

}  // namespace clsan::model
