#include "layer/watching/polled_results.h"

#include "layer/libc/host_events.h"

namespace clsan::layer {

void PolledResults::note(const model::Nodes& nodes, const model::Origin& query) {
  constexpr std::size_t kMaxResults = 8;
  if (!resources_.enabled() || !resources_.may_set_watchpoints()) return;
  auto& results = resources_.model.polled_results;
  for (const model::NodePtr& node : model::Order::pending_ancestry(nodes)) {
    const model::Command& command = model::as_command(node);
    const auto add = [&](const Footprint& bytes) {
      results.size() < kMaxResults ? results.push_back({bytes, command.origin, query})
                                   : exceeded(Budget::polled_results);
    };
    for (const model::Access& access : command.host) {
      if (likely(access.writes)) add(access.bytes);
    }
    if (command.map && command.kind == model::Command::Kind::map && !command.map->unmapped) add(command.map->host);
  }
}

void PolledResults::watch() {
  if (resources_.model.polled_results.empty()) return;
  const Footprint& bytes = resources_.model.polled_results.back().bytes;
  resources_.watchpoints.unwatch(this);
  watched_.emplace(program_memory, bytes.bounds());
  resources_.table.apply();
  resources_.watch_words(this, bytes);
}

void PolledResults::forget() {
  if (!watched_) return;
  resources_.watchpoints.unwatch(this);
  watched_.reset();
  resources_.model.polled_results.clear();
}

}  // namespace clsan::layer
