#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "model/model.h"
#include "rules/rule.h"

namespace clsan::rules {

using model::Access;
using model::Certainty;
using model::Command;
using model::HostAccess;
using model::Map;
using model::MapPtr;
using model::Model;
using model::Origin;
using model::Storage;
using model::Touch;

// A finding in the making.
class Verdict {
 public:
  Verdict(const Rule& rule, const Origin& origin, std::string message);

  // `role` ends where the call's name fits: "mapped by".
  Verdict& related(std::string_view role, const Origin& origin);
  Verdict& mapped_by(const Map& map);
  // With its size and flags.
  Verdict& created(const model::MemObject& object);
  Verdict& created(const Storage& storage);
  // The heap block that the host side lies in, if known. Whoever reports the finding adds where it was allocated.
  Verdict& in_block(Range block);
  Range host_block() const { return host_block_; }
  Verdict& missing(std::string what);
  Verdict& missing_wait_for(const Command& command);
  Verdict& at_most(Severity severity);
  Verdict& certain_if(bool certain);
  // It is a warning only because what a kernel touches is not known.
  bool rests_on_guess() const { return uncertain_ && involves_kernel_; }

  // Reported before the driver has accepted the call, which it may not survive or return from.
  Verdict& at_once();
  bool awaits_acceptance() const { return !at_once_ && rule_->needs != Rule::Needs::nothing; }

  // While a user event holds back one of two commands, the host can still order them: it waits for the other, then
  // sets the event. The verdict is then held until both are free to run, and dropped if `excuse` comes true.
  Verdict& unless_host_orders(const Command& a, const Command& b, std::function<bool()> excuse = {});
  bool held() const { return a_ && (a_->gated() || b_->gated()); }
  bool excused() const;

  const Rule& rule() const { return *rule_; }
  report::Finding& finding() { return finding_; }

 private:
  Verdict& created(const std::string& name, std::size_t size, std::uint64_t flags, const Origin& origin);

  Range host_block_;
  const Rule* rule_;
  report::Finding finding_;
  bool at_once_ = false;
  bool uncertain_ = false;
  bool involves_kernel_;
  std::shared_ptr<const Command> a_;
  std::shared_ptr<const Command> b_;
  std::function<bool()> excuse_;
};

// What the rules say of one call or access, most specific first.
class Findings : public std::vector<Verdict> {
 public:
  // Cold, so that the compiler keeps all the wording out of the way of a call that is right.
  template <class... Args>
  [[gnu::cold, gnu::noinline]] Verdict& add(const Rule& rule, const Origin& origin, fmt::format_string<Args...> text,
                                            Args&&... args) {
    return emplace_back(rule, origin, fmt::format(text, std::forward<Args>(args)...));
  }
};

// "CL_MAP_READ | CL_MAP_WRITE"
std::string map_flags(std::uint64_t flags);
// "256 KiB", "12 bytes"
std::string amount(std::size_t bytes);

// "load from", "store to", "access to", or "fwrite: load from"
std::string action(const Touch& touch);

// "clEnqueueReadBuffer reads buffer 2", or
// "clEnqueueNDRangeKernel may write buffer 1 (kernel 'scale', argument 0 'out', which its source stores to)"
std::string action(const Access& access);
std::string action(const HostAccess& access);

// The first of the touched bytes in `range`, counted from its start.
inline std::size_t offset_in(Range range, const Touch& touch) { return (range & touch.bytes).begin - range.begin; }

}  // namespace clsan::rules
