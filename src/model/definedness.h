#pragma once

#include <memory>
#include <vector>

#include "base/footprint.h"
#include "base/range_counts.h"

namespace clsan::model {

// Which bytes of a storage nothing has written. Where it is not sure, it says that they are written.
class Definedness {
 public:
  // Past this many separate pieces, the gaps between them count as written.
  static constexpr std::size_t kMaxPieces = 4096;

  // For a storage that only commands can write. Any other is always wholly written.
  void follow(std::size_t size, bool written);
  void stop_following();

  bool all_written() const { return !unwritten_; }
  void written(const Footprint& bytes);
  // The two footprints have the same size. Only a few gaps travel: with more, all of `to` counts as written.
  void copied(const Definedness& source, const Footprint& from, const Footprint& to);

  // The first unwritten run among the bytes, or an empty range.
  Range first_unwritten(const Footprint& bytes) const;
  bool none_written(const Footprint& bytes) const;
  std::vector<Range> unwritten_in(Range range) const;

  // What may have changed since the call that returned the `serial` before this one.
  struct Changes {
    std::uint64_t serial = 0;
    std::vector<Range> bytes;
  };
  Changes take_changes();

 private:
  std::size_t pieces() const { return unwritten_ ? unwritten_->runs() : 0; }

  void note_change(Range bytes);

  bool followed_ = false;
  std::unique_ptr<RangeCounts> unwritten_;  // null if there is none
  Changes changes_;
  mutable Footprint known_written_;  // so that a transfer of many rows is cheap to repeat
};

}  // namespace clsan::model
