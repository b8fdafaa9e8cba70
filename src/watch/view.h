#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/footprint.h"
#include "watch/page_guard.h"

namespace clsan::watch {

// The program's own addresses for a map, which can be guarded while the driver's stay as they are.
//
// A large view is a second mapping of the driver's pages where those are shared memory. Any other is a copy, which
// knows what the program changed by comparing it with what it was given.
class View {
 public:
  static constexpr std::size_t kSmallestAliased = 64 << 10;

  // `bytes` is at the driver's address. An overrun of up to `before` or `after` bytes still lands in the view.
  struct Shape {
    Footprint bytes;
    std::size_t before = 0;
    std::size_t after = 0;
    std::shared_ptr<SharedPages> shared;  // if the driver works in pages of clsan's
    bool on_heap = false;                 // if it is known to work in memory from malloc
  };

  // Null if there is no room, or the map is too large to copy. The view starts closed.
  static std::unique_ptr<View> make(const Shape& shape);

  // Takes up a closed view for another map of as many pages, which saves setting up its pages.
  bool reuse(const Shape& shape);

  Range reserved() const { return room_.range(); }
  Range pages() const { return guard_.pages(); }
  const Footprint& bytes() const { return bytes_; }
  bool is_copy() const { return !aliased_; }
  std::uintptr_t for_driver(std::uintptr_t address) const { return address + offset_; }

  bool apply(const Plan& plan) { return guard_.apply(plan); }
  bool forbids(Range range, bool store) const;

  // Copies: brings in what the driver has, except over bytes that the program changed. Opens the pages.
  void pull(const Footprint& part);

  // Copies: passes on the bytes that the program changed. The pages must be readable.
  void push(const Footprint& part, bool driver_may_store);

  // Remembers the bytes that share the view's pages and are not mapped, so that a store to them shows.
  void remember_slack();
  std::optional<std::uintptr_t> changed_slack(Range trusted) const;

  // The driver's address may go after this.
  void close();
  void forget_driver();

  // Lets a wrong program go on: everything reserved becomes accessible, until the next restore().
  void open_everything();
  void restore();

  // Gives back the memory of a closed view and keeps its addresses.
  void discard();

  void make_private_after_fork();

 private:
  View() = default;
  template <class Visit>
  void for_each_slack(Visit visit) const;

  Reservation room_;
  Footprint bytes_;
  std::uintptr_t offset_ = 0;
  PageGuard guard_{{}, Protection::none};
  bool aliased_ = false;
  bool attached_ = true;
  bool filled_ = false;
  bool reused_ = false;
  bool surroundings_open_ = false;
  std::vector<char> given_;  // copies: the pages as the program got them; aliases: the slack alone
};

}  // namespace clsan::watch
