#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/footprint.h"
#include "watch/pages.h"

namespace clsan::watch {

// Another address for the driver to fill, so that the program's own can be guarded meanwhile.
//
// Whole pages are moved there and back, at the same small cost whatever their size. The edges are copied, and so is
// everything that is small or cannot be moved.
class Detour {
 public:
  // `guardable`: runs of whole pages that hold nothing but `bytes`. Null if there is no room.
  static std::unique_ptr<Detour> make(const Footprint& bytes, std::vector<Range> guardable);

  const Footprint& bytes() const { return bytes_; }
  std::uintptr_t for_driver(std::uintptr_t address) const { return address + offset_; }

  bool guarding() const { return !guarded_.empty(); }
  bool guards(Range range) const;

  // The driver is done with all of it: the program gets its pages back, filled.
  void finish();

  // The program gets its memory back now, as it stands, while the driver may go on using the detour.
  void open();

  // After open(): passes on what the driver has put in `part`.
  void deliver(const Footprint& part) const;

  // Of `part` on the driver's side: it tells whether the driver has stored there since.
  std::optional<std::uint64_t> checksum_of(const Footprint& part) const;

  // The program has freed the memory, so nothing is ever delivered.
  void abandon();

 private:
  Detour() = default;
  bool find_room(Range first_guardable);
  void copy_home(Range range) const;

  Footprint bytes_;
  Reservation aside_;
  std::unique_ptr<char[]> bounce_;
  std::uintptr_t offset_ = 0;
  std::vector<Range> guarded_;
  bool moved_ = false;
  bool abandoned_ = false;
};

}  // namespace clsan::watch
