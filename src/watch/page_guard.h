#pragma once

#include <boost/container/small_vector.hpp>

#include "watch/shared_pages.h"

namespace clsan::watch {

// The protection that each byte of a range should have.
class Plan {
 public:
  struct Run {
    Range range;
    Protection protection;
    bool operator==(const Run&) const = default;
  };

  using Runs = boost::container::small_vector<Run, 3>;

  Plan(Range range, Protection protection) : runs_{{range, protection}} {}

  void set(Range range, Protection protection);

  // Allows no more than `protection` there.
  void restrict(Range range, Protection protection);

  // For whole pages: each gets the most that any of its bytes allows, so no byte is guarded that should not be.
  Plan by_page() const;

  const Runs& runs() const { return runs_; }

 private:
  template <class Change>
  void change(Range range, Change change);

  Runs runs_;
};

// Keeps some pages at the protection that a plan asks for, with as few system calls as it can.
class PageGuard {
 public:
  // `twin` is a second address of the same shared pages, or zero. If that is clsan's own, `shared` holds it.
  PageGuard(Range pages, Protection current, std::uintptr_t twin = 0, std::shared_ptr<SharedPages> shared = nullptr)
      : pages_(pages), twin_(twin), shared_(std::move(shared)), current_(pages, current) {}

  Range pages() const { return pages_; }

  // False if the kernel refused; the pages are then open.
  bool apply(const Plan& plan);
  bool apply(Protection protection) { return apply(Plan(pages_, protection)); }

  bool forbids(Range range, bool store) const;

  // The other address may be gone.
  void forget_twin() {
    twin_ = 0;
    shared_ = nullptr;
  }

 private:
  bool change(Range run, Protection from, Protection to) const;

  Range pages_;
  std::uintptr_t twin_;
  std::shared_ptr<SharedPages> shared_;
  Plan current_;
};

}  // namespace clsan::watch
