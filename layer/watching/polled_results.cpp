#include "layer/watching/polled_results.h"

#include "layer/driver/call.h"
#include "layer/libc/host_events.h"

namespace clsan::layer {

void PolledResults::note(const model::Nodes& nodes, const model::Origin& query) {
  constexpr std::size_t kMaxResults = 8;
  if (!resources_.enabled() || resources_.turns.problem() || this_thread.in_callback) return;
  auto& results = resources_.model.polled_results;
  for (const model::NodePtr& node : model::Order::pending_ancestry(nodes)) {
    const model::Command& command = model::as_command(node);
    const auto add = [&](const Footprint& bytes) {
      results.size() < kMaxResults ? results.push_back({bytes, command.origin, query})
                                   : exceeded(Budget::polled_results);
    };
    for (const model::HostAccess& access : command.host) {
      if (likely(access.writes)) add(access.bytes);
    }
    if (command.map && command.kind == model::Command::Kind::map && !command.map->unmapped) add(command.map->host);
  }
}

void PolledResults::watch() {
  if (resources_.model.polled_results.empty()) return;
  watched_.clear();
  for (const auto& result : resources_.model.polled_results)
    watched_.emplace_back(program_memory, result.bytes.bounds());
  steps_ = resources_.turns.need();
}

void PolledResults::forget() {
  if (!steps_) return;
  steps_ = nullptr;
  watched_.clear();
  resources_.model.polled_results.clear();
}

}  // namespace clsan::layer
