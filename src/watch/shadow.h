#pragma once

#include <memory>
#include <optional>

#include "base/footprint.h"
#include "watch/page_table.h"

namespace clsan::watch {

// The same bytes at two addresses: the program's, which can be guarded, and the driver's, which never is.
// The shadow only moves data; its owner knows when.
class Shadow {
 public:
  enum class Join : std::uint8_t {
    copied,
    moved,   // the program's whole pages are at the driver's address, and the edges are copied
    shared,  // two mappings of the same pages, so nothing ever moves
  };

  // For a map: the driver has chosen its address.
  Shadow(PageTable& table, const Footprint& bytes, std::uintptr_t driver_start, Join join)
      : table_(table), bytes_(bytes), offset_(driver_start - bytes.start()), join_(join) {}

  // For a read: makes the driver's side, which starts with the program's bytes, so that a read that fails changes
  // nothing. `movable` are open pages of private, anonymous memory that hold nothing but `bytes`, or none. The caller
  // must guard them at once. Null if there is no room.
  static std::unique_ptr<Shadow> make(PageTable& table, const Footprint& bytes, Range movable);
  static bool takes_address_space(const Footprint& bytes);

  const Footprint& bytes() const { return bytes_; }
  Join join() const { return join_; }
  // From the program's address to the driver's.
  std::uintptr_t offset() const { return offset_; }

  // Each is false if memory was not there. With `driver_is_done`, moved pages go back, which matters to
  // whoever has locked or registered them; else they are copied, and the driver can go on using its side.
  bool to_program(bool driver_is_done);
  bool to_driver();

  std::optional<std::uint64_t> driver_checksum() const;

 private:
  bool copy(const Footprint& part, bool to_program) const;
  bool copy_edges(bool to_program) const;

  PageTable& table_;
  Footprint bytes_;
  std::uintptr_t offset_;
  Join join_;
  Range moved_;
  Reservation room_;
  std::unique_ptr<char[]> small_room_;
};

}  // namespace clsan::watch
