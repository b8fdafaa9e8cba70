#pragma once

#include <functional>
#include <map>
#include <optional>

#include "model/command.h"

namespace clsan::model {

// Where the memory behind CL_MEM_USE_HOST_PTR and a driver's cached copy of it may differ. Ranges are storage offsets.
class HostCopy {
 public:
  // A command wrote the object, and the host's memory has not been refreshed.
  struct Stale {
    CommandPtr writer;
    bool certain = false;
    bool operator==(const Stale&) const = default;
  };

  // The host's memory changed, and the object has not been told.
  struct Unpublished {
    Range bytes;
    Origin origin;
    bool located = true;  // false if a checksum found it, which knows neither the byte nor the line
    bool by_transfer = false;
  };

  // Of each kind. Past this, knowledge is dropped: a miss, never an accusation.
  static constexpr std::size_t kMaxPieces = 65'536;

  HostCopy() = default;
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;

  void written_by_command(const Access& access);
  void changed_on_host(const Unpublished& change);
  void reconciled(Range range);

  std::optional<Stale> stale_in(Range range) const;
  Range first_stale() const;
  void for_each_stale(const std::function<void(Range)>& visit) const;
  const Unpublished* unpublished_in(const Footprint& bytes) const;
  void forget_unpublished(Range range);

 private:
  struct Piece {
    std::uintptr_t begin;
    Stale stale;
  };
  using Pieces = std::map<std::uintptr_t, Piece>;  // by their ends

  struct Change {
    Unpublished what;
    std::uint64_t number;
    RangeIndex<const Change*>::Position position;
  };

  Pieces::iterator cut_out(Range range, Pieces::iterator first);

  Pieces stale_;
  std::map<std::uint64_t, Change> changes_;  // by number, oldest first
  RangeIndex<const Change*> changes_by_bytes_;

  // Where first_stale() goes on: the pieces that end up to here were gated, and no gate has opened since.
  mutable std::uintptr_t gated_through_ = 0;
  mutable std::uint64_t gates_opened_ = 0;
};

}  // namespace clsan::model
