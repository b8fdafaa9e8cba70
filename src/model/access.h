#pragma once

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

// What one command does to some bytes: of an object's storage or, with no object, of the host's address space.
struct Access {
  std::shared_ptr<MemObject> object;
  Footprint bytes;
  Certainty reads = Certainty::no;
  Certainty writes = Certainty::no;
  bool exact = true;      // false for a kernel that touches some of `bytes`
  bool observed = false;  // a twin has judged its loads and entered its stores in the definedness
  bool logged = false;
  Command* command = nullptr;
  RangeIndex<Access*>::Position position;
  std::shared_ptr<const KernelArgument> argument;

  // A kernel can reach all of an SVM block, but programs share blocks out in parts. So it is presumed to touch only
  // this: the byte that its pointer names, or none if the block is merely declared. A migration names its own part.
  std::optional<Range> aim;

  // Whether any one of `bytes` is written: a kernel that surely writes some may still leave that one alone.
  Certainty writes_each_byte() const { return exact ? writes : std::min(writes, Certainty::guessed); }
};

bool conflict(const Access& a, const Access& b);
bool conflict_is_certain(const Access& a, const Access& b);

// The accesses of pending commands. One that a later command follows and covers is dropped early: whatever races
// with it races with the later one too.
class AccessLog {
 public:
  void record(Access& access);
  void forget(Access& access);
  bool empty() const { return readers_.empty() && writers_.empty(); }

  // A correct program has few candidates; the limit keeps a wrong one from taking quadratic time.
  static constexpr std::size_t kSearchLimit = 64;

  template <class Accept>
  const Access* find_writer(Range range, Accept accept, std::size_t limit = kSearchLimit) const {
    return writers_.find(
        range, [&](const Access* access) { return accept(*access); }, limit);
  }
  template <class Accept>
  const Access* find(Range range, Accept accept, std::size_t limit = kSearchLimit) const {
    if (const Access* writer = find_writer(range, accept, limit)) return writer;
    return readers_.find(
        range, [&](const Access* access) { return accept(*access); }, limit);
  }

  template <class Accept>
  void forget_all(Range range, Accept accept) {
    for (const RangeIndex<Access*>* index : {&readers_, &writers_}) {
      while (Access* access = index->find(range, [&](const Access* each) { return accept(*each); })) forget(*access);
    }
  }

  // A logged access that conflicts with `access` and is not ordered before it.
  const Access* find_race(const Access& access) const;

 private:
  RangeIndex<Access*>& index_for(const Access& access) { return likely(access.writes) ? writers_ : readers_; }

  RangeIndex<Access*> readers_;
  RangeIndex<Access*> writers_;
};

}  // namespace clsan::model
