#pragma once

#include <functional>
#include <memory>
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

  HostCopy();
  ~HostCopy();

  void written_by_command(const Access& access);
  void changed_on_host(const Unpublished& change);
  void reconciled(Range range);

  std::optional<Stale> stale_in(Range range) const;
  Range first_stale() const;
  void for_each_stale(const std::function<void(Range)>& visit) const;
  const Unpublished* unpublished_in(const Footprint& bytes) const;
  void forget_unpublished(Range range);

 private:
  struct StaleRanges;
  std::unique_ptr<StaleRanges> stale_;
  std::vector<Unpublished> unpublished_;
};

}  // namespace clsan::model
