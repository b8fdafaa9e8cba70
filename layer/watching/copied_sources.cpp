#include "layer/watching/copied_sources.h"

#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "watch/checksum.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxFollowed = 256;
constexpr unsigned kSummedLaunches = 8;

}  // namespace

CopiedSources::Followed::Followed(Range bytes, Frames::Handle frame)
    : filtered(program_memory, bytes), frame(std::move(frame)) {}

std::optional<std::uint64_t> CopiedSources::checksum_of(Range source) const {
  if (resources_.table.forbids(source, false)) return std::nullopt;
  watch::hold_fault_signals();
  return watch::checksum(watch::sample_of(source));
}

void CopiedSources::add(model::Storage& storage, Range source) {
  model::Model& model = resources_.model;
  if (!resources_.enabled() || heap_hooks() != HeapHooks::complete) return;
  if (model.views.find(source) || model.host_storages.find(source)) return;
  if (followed_.size() >= kMaxFollowed) return exceeded(Budget::copied_sources);
  if (!resources_.samples(storage.created.stack, 0)) return;
  const auto sum = checksum_of(source);
  if (!sum) return;
  model.add_copied_source(storage, source, *sum);
  followed_.try_emplace(&storage, source, resources_.frames.follow(source));
}

void CopiedSources::check(const model::Command& launch, Findings& out) {
  for (const model::Access& access : launch.accesses) {
    model::Storage& storage = *access.object->storage;
    model::CopiedSource* source = storage.copied_source.get();
    if (!source) continue;
    const auto sum = checksum_of(source->bytes);
    if (sum && std::exchange(source->checksum, *sum) != *sum && source->launches > 0) {
      ++source->changes;
      rules::check_copied_source(storage, launch.origin, out);
    }
    if (sum && ++source->launches < kSummedLaunches) continue;
    resources_.model.forget_copied_source(storage);
    forget(storage);
  }
}

}  // namespace clsan::layer
