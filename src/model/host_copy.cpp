#include "model/host_copy.h"

#include <boost/icl/interval_map.hpp>

namespace clsan::model {
namespace {

// Past this many separate pieces, knowledge is dropped: a miss, never an accusation.
constexpr std::size_t kMaxPieces = 256;

auto interval(Range range) { return boost::icl::interval<std::uintptr_t>::right_open(range.begin, range.end); }

}  // namespace

struct HostCopy::StaleRanges : boost::icl::interval_map<std::uintptr_t, Stale> {};

HostCopy::HostCopy() : stale_(std::make_unique<StaleRanges>()) {}
HostCopy::~HostCopy() = default;

void HostCopy::written_by_command(const Access& access) {
  const bool certain = access.exact && access.writes == Certainty::certain;
  if (access.reads == Certainty::no) forget_unpublished(access.bytes.bounds());
  if (!likely(access.writes)) return;
  if (stale_->iterative_size() > kMaxPieces || access.bytes.row_count() > kMaxPieces) exceeded(Budget::stale_pieces);
  if (stale_->iterative_size() > kMaxPieces) stale_->clear();
  for (std::size_t row = 0; row < std::min(access.bytes.row_count(), kMaxPieces); ++row) {
    stale_->set({interval(access.bytes.row(row)), Stale{access.command->shared_from_this(), certain}});
  }
}

void HostCopy::changed_on_host(const Unpublished& change) {
  // Only the first store is seen. It may have been the start of a refill, after which loads are fine.
  stale_->clear();
  unpublished_.size() < kMaxPieces ? unpublished_.push_back(change) : exceeded(Budget::stale_pieces);
}

void HostCopy::reconciled(Range range) {
  stale_->erase(interval(range));
  forget_unpublished(range);
}

std::optional<HostCopy::Stale> HostCopy::stale_in(Range range) const {
  const auto found = stale_->find(interval(range));
  if (found == stale_->end() || found->second.writer->gated()) return std::nullopt;
  return found->second;
}

Range HostCopy::first_stale() const {
  const auto found =
      std::find_if(stale_->begin(), stale_->end(), [](const auto& run) { return !run.second.writer->gated(); });
  return found == stale_->end() ? Range{} : Range{boost::icl::first(found->first), boost::icl::last_next(found->first)};
}

void HostCopy::for_each_stale(const std::function<void(Range)>& visit) const {
  for (const auto& [where, stale] : *stale_) {
    if (!stale.writer->gated()) visit({boost::icl::first(where), boost::icl::last_next(where)});
  }
}

const HostCopy::Unpublished* HostCopy::unpublished_in(const Footprint& bytes) const {
  const auto found = std::ranges::find_if(unpublished_, [&](const Unpublished& change) {
    return change.located ? bytes.overlaps(change.bytes) : bytes.covers(change.bytes);
  });
  return found == unpublished_.end() ? nullptr : &*found;
}

void HostCopy::forget_unpublished(Range range) {
  std::erase_if(unpublished_, [&](const Unpublished& change) { return range.overlaps(change.bytes); });
}

}  // namespace clsan::model
