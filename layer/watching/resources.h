#pragma once

#include <string>
#include <vector>

#include "base/budgets.h"
#include "layer/watching/frames.h"
#include "layer/watching/turns.h"
#include "model/model.h"
#include "report/options.h"
#include "report/reporter.h"
#include "rules/rules.h"
#include "watch/page_table.h"

namespace clsan::layer {

using rules::Findings;
using watch::Guard;
using watch::Pin;
using watch::Protection;

// Whole pages that hold nothing but some bytes, and that are readable and writable by nature.
struct Guardable {
  std::vector<Range> pages;
  bool is_private = true;  // no second address leads to them
  bool is_movable = true;
  // The parts of an area that was never touched would not rejoin after a guard, and then mremap fails on it. So these
  // pages are to be touched first.
  std::vector<Range> to_touch;

  void touch_areas() const {
    for (const Range page : to_touch) watch::PageTable::populate(page);
  }
};

// What the parts of the watcher share, and the rules for spending it.
class Resources {
 public:
  Resources(model::Model& model, const report::Options& options);

  bool enabled() const { return stopped_.empty(); }
  // Lifts every guard that a correct program could meet from now on.
  void stop(const std::string& cause);

  // `block` is the heap or SVM block that holds the bytes, if known.
  Guardable guardable(const Footprint& bytes, Range block, std::uintptr_t stack_pointer) const;
  // False, and counted, past `max_guards`.
  bool may_add_guards(std::size_t count) const;
  // Empty if they are past the budget.
  std::vector<Guard> guard(const std::vector<Range>& pages, Protection permitted);
  bool has_address_space_for(std::size_t size) const;

  // Counts a use of the call site. False, and counted, if this one is to go unwatched.
  bool samples(std::uint32_t site, std::size_t size);
  void note_wait();

  void summarise(report::Summary& summary) const;

  model::Model& model;
  const report::Options& options;
  watch::PageTable table;
  Turns turns{options};
  Frames frames;
  std::size_t ended_views = 0;  // which have budgets of their own

 private:
  std::string stopped_;
  Sampling sampling_;
  Sampling sampling_of_large_;
  std::uint64_t choices_since_wait_ = 0;
};

}  // namespace clsan::layer
