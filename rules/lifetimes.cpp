// Objects released too early, or never.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kReleasedObjectUse{"released-object-use", Severity::error,
                                  "release an object after its last use; a kernel argument holds no reference.",
                                  Rule::Needs::nothing};
constexpr Rule kEventLeak{"event-leak", Severity::warning,
                          "release the event, or pass no event pointer if you do not need one."};
constexpr Rule kMemoryLeak{"memory-leak", Severity::warning, "release, free or unmap it when done, or reuse one."};

constexpr std::size_t kManyLeaked = 200;

template <class Visit>
void for_each_held_event(const Model& model, Visit visit) {
  model.events.for_each([&](const void*, const std::shared_ptr<model::Event>& event) {
    if (event->references > 0 && !event->command) visit(event->created);
  });
}

template <class Visit>
void for_each_held_memory(const Model& model, Visit visit) {
  for (const auto* handles : {&model.objects, &model.svm_blocks}) {
    handles->for_each([&](const void*, const model::ObjectPtr& object) {
      if (object->references > 0) visit(object->created);
    });
  }
  for (const auto& [pointer, map] : model.live_maps()) {
    if (map->object->references > 0) visit(map->mapped->origin);
  }
}

struct Held {
  Origin first;
  std::size_t count = 0;
};
using HeldBySite = std::map<std::string_view, Held>;

auto counter(HeldBySite& tally, const Sites& sites) {
  return [&](const Origin& origin) {
    const auto site = sites.find(origin.stack);
    if (site == sites.end()) return;
    Held& held = tally[site->second];
    if (held.count++ == 0 || origin.step < held.first.step) held.first = origin;
  };
}

}  // namespace

void check_handle(const model::Counted& object, std::string_view name, const Origin& use, Findings& out) {
  if (!object.dangling()) return;
  out.add(kReleasedObjectUse, use, "{} is given {} after its last release", use.call, name)
      .related("released by", object.released)
      .related("created by", object.created);
}

void leak_stacks(const Model& model, Sites& sites) {
  const auto add = [&](const Origin& origin) { sites.try_emplace(origin.stack); };
  for_each_held_event(model, add);
  // Naming a site reads debug information, which a few objects held at exit are not worth.
  std::size_t held = 0;
  for_each_held_memory(model, [&](const Origin&) { ++held; });
  if (held >= kManyLeaked) for_each_held_memory(model, add);
}

void check_leaks(const Model& model, const Sites& sites, Findings& out) {
  HeldBySite events;
  for_each_held_event(model, counter(events, sites));
  for (const auto& [site, held] : events) {
    out.add(kEventLeak, held.first, "{} finished event{} from here {} never released", held.count,
            held.count == 1 ? "" : "s", held.count == 1 ? "was" : "were")
        .at_most(held.count >= kManyLeaked ? Severity::warning : Severity::note);
  }

  HeldBySite memory;
  for_each_held_memory(model, counter(memory, sites));
  for (const auto& [site, held] : memory) {
    if (held.count < kManyLeaked) continue;
    out.add(kMemoryLeak, held.first, "{} results of {} from here are still held at exit", held.count, held.first.call);
  }
}

}  // namespace clsan::rules
