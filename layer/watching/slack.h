#pragma once

#include <optional>
#include <vector>

#include "model/objects.h"

namespace clsan::layer {

// Bytes in and around a map that must not change, and that no guard covers. A store there shows only afterwards.
class Slack {
 public:
  // In a view that is a copy, the rest of the pages is clsan's own, and gets a known value. The pages must be open.
  void fill(Range pages, const model::Map& map);
  // Shared pages hold other bytes of the object there.
  void remember_around(Range pages, const model::Map& map);
  // Of a host pointer: the padding between rows, and the ends of a map for reading, outside its `guarded` pages.
  void remember_within(const model::Map& map, Range guarded);
  // The memory must not be closed.
  std::optional<std::uintptr_t> first_changed() const;

 private:
  // One copy or fill of the whole extent is legal, and changes the first gap as well as the end.
  enum class Role : std::uint8_t { forbidden, first_gap, gap, last_gap, last_row };
  struct Part {
    Range bytes;
    Role role;
  };

  void add(Range bytes, Role role);
  void add_gaps(const model::Map& map, std::size_t most);
  void remember();

  std::vector<Part> parts_;
  std::vector<char> remembered_;
};

}  // namespace clsan::layer
