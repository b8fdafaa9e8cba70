#pragma once

#include <bit>
#include <compare>
#include <optional>

#include "base/footprint.h"

namespace clsan {

// Sorts footprints so that a search can skip nearly all that it does not overlap. A size class says how far before the
// search an overlapping footprint can start. Strided ones that start in one band of addresses are sorted by column, so
// the columns or tiles of a matrix are told apart although their bounds overlap.
class FootprintKey {
 public:
  explicit FootprintKey(const Footprint& bytes) {
    kind_ = 2 * class_of(bytes.bounds().size()) + (bytes.contiguous() ? 0 : 1);
    band_ = band_of(bytes.start());
    if (bytes.contiguous()) return;
    period_ = bytes.period();
    width_class_ = class_of(bytes.width());
    column_ = bytes.start() % period_;
  }

  auto operator<=>(const FootprintKey&) const = default;  // NOLINT(modernize-use-nullptr)

  // Nothing if a footprint with this key may overlap `wanted`. Or else a greater key, below which none from here does.
  std::optional<FootprintKey> skip_for(const Footprint& wanted) const {
    const Range bounds = wanted.bounds();
    const std::uintptr_t first_band = band_of(bounds.begin - std::min(bounds.begin, largest_in(kind_ / 2) - 1));
    if (band_ < first_band) return FootprintKey(kind_, first_band);
    if (band_ > band_of(bounds.end - 1)) return FootprintKey(kind_ + 1, 0);
    if (period_ == 0 || wanted.period() % period_ != 0) return std::nullopt;

    // The columns in which an overlapping row can start. They may wrap around.
    const std::size_t reach = largest_in(width_class_) - 1;
    if (reach >= period_ || wanted.width() >= period_ - reach) return std::nullopt;
    const std::size_t first = columns_between(reach, wanted.start() % period_);
    if (columns_between(first, column_) < reach + wanted.width()) return std::nullopt;
    FootprintKey next = *this;
    next.column_ = column_ < first ? first : period_;
    return next;
  }

 private:
  FootprintKey(unsigned kind, std::uintptr_t band) : kind_(kind), band_(band) {}

  static unsigned class_of(std::size_t size) { return std::bit_width(size - 1); }
  static std::size_t largest_in(unsigned size_class) {
    return size_class < 64 ? std::size_t{1} << size_class : SIZE_MAX;
  }
  std::uintptr_t band_of(std::uintptr_t start) const {
    return kind_ % 2 == 0 ? start : start >> std::min(kind_ / 2, 63U);
  }
  std::size_t columns_between(std::size_t from, std::size_t to) const {
    return to >= from ? to - from : period_ - from + to;
  }

  unsigned kind_;  // twice the size class of the bounds, and one more if strided
  std::uintptr_t band_;
  std::size_t period_ = 0;
  unsigned width_class_ = 0;
  std::size_t column_ = 0;
};

}  // namespace clsan
