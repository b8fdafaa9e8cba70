#include "layer/kernels/traces.h"

#include <bit>

#include "layer/checker/checker.h"

namespace clsan::layer {
namespace {

using model::Access;
using model::Certainty;
using model::Storage;
using Purpose = KernelShadow::Purpose;

// Of one argument. Each is compared with the accesses of other commands.
constexpr std::size_t kMaxAccesses = 32;

// Whether anything else can meet the launch in the storage, so that it matters which bytes it touches.
bool may_be_met(const Storage& storage) {
  if (storage.kind == Storage::Kind::atomic_svm) return false;
  return checker().model.commands_can_overlap() || storage.host_copy || storage.maps.find({0, storage.size});
}

unsigned granule_shift(const model::MemObject& object) {
  return std::bit_width((shadow_of(bounds_of(object)).size() - 1) / rewrite::kGranules);
}

std::vector<Range> changed_parts(const model::MemObject& object, const rewrite::Marks& marks, std::uint8_t stamp) {
  const Range whole = shadow_of(bounds_of(object));
  const std::size_t size = std::size_t{1} << granule_shift(object);
  std::vector<Range> parts;
  for (std::size_t index = 0; index < rewrite::kGranules; ++index) {
    if (marks.changed[index] == stamp) parts.push_back(Range::of(whole.begin + index * size, size) & whole);
  }
  return parts;
}

void add_accesses(const Pieces& pieces, Access access, std::vector<Access>& accesses) {
  std::vector<Footprint> footprints = pieces.footprints();
  access.exact = footprints.size() <= kMaxAccesses;
  if (!access.exact) {
    exceeded(Budget::kernel_pieces);
    footprints = {pieces.bounds()};
    access.writes = std::min(access.writes, Certainty::guessed);
  }
  for (const Footprint& bytes : footprints) accesses.emplace_back(access).bytes = bytes;
}

Certainty overlap(const Pieces& a, const Pieces& b) {
  if (!a.bounds().overlaps(b.bounds())) return Certainty::no;
  const std::vector<Footprint> these = a.footprints();
  const std::vector<Footprint> those = b.footprints();
  if (these.size() > kMaxAccesses || those.size() > kMaxAccesses) return Certainty::unknown;
  const auto meets_those = [&](const Footprint& bytes) {
    return std::ranges::any_of(those, [&](const Footprint& other) { return bytes.overlaps(other); });
  };
  return std::ranges::any_of(these, meets_those) ? Certainty::certain : Certainty::no;
}

}  // namespace

void Traces::choose(const Kernel& kernel, const Twin& twin, const ShortVector<model::Alias>& aliases,
                    bool is_first_launch) {
  // A shadow of its own shows what each alias does. It is dear, so without a suspicion only a first launch gets one.
  const auto is_alias = [&](std::size_t index) {
    return std::ranges::any_of(aliases, [&](const model::Alias& alias) {
      return (is_first_launch || likely(alias.conflict)) &&
             (alias.arguments[0]->index == index || alias.arguments[1]->index == index);
    });
  };
  std::map<Storage*, std::optional<Purpose>> purposes;
  std::vector<std::size_t> buffers;
  for (std::size_t index = 0; index < kernel.arguments.size(); ++index) {
    const model::ObjectPtr& object = kernel.arguments[index].object;
    if (!object || object->opaque || twin.description.parameters[index].kind != rewrite::Parameter::Kind::buffer)
      continue;
    Storage& storage = *object->storage;
    if (is_alias(index) && storage.kind != Storage::Kind::atomic_svm) {
      traces_.push_back({index, object, KernelShadow::take(storage, Purpose::accesses), 0, true});
      continue;
    }
    buffers.push_back(index);
    std::optional<Purpose>& purpose = purposes[&storage];
    // The queue that a first launch races with may be made after it.
    if (may_be_met(storage) || (is_first_launch && storage.kind != Storage::Kind::atomic_svm))
      purpose = Purpose::accesses;
    else if (!storage.definedness.first_unwritten(bounds_of(*object)).empty())
      purpose = Purpose::definedness;
  }
  for (const auto& [storage, purpose] : purposes) {
    if (!purpose) {
      if (storage->definedness.first_unwritten(Range{0, storage->size}).empty()) storage->kernel_shadow = nullptr;
      continue;
    }
    const std::shared_ptr<KernelShadow> shadow = KernelShadow::take(*storage, *purpose);
    for (const std::size_t index : buffers) {
      const model::ObjectPtr& object = kernel.arguments[index].object;
      if (object->storage.get() != storage) continue;
      const Range bounds = bounds_of(*object);
      const Range unwritten = storage->definedness.first_unwritten(bounds);
      const std::size_t written = (unwritten.empty() ? bounds.end : unwritten.begin) - bounds.begin;
      traces_.push_back({index, object, shadow, purpose == Purpose::accesses ? 0 : written});
    }
  }
}

void Traces::drop(const std::shared_ptr<KernelShadow>& shadow) {
  exceeded(Budget::kernel_shadow);
  std::erase_if(traces_, [&](const Trace& trace) { return trace.shadow == shadow; });
}

void Traces::upload(Device& device) {
  std::set<std::shared_ptr<KernelShadow>> shadows;
  for (const Trace& trace : traces_) shadows.insert(trace.shadow);
  for (const auto& shadow : shadows) {
    if (!shadow->upload(device)) drop(shadow);
  }
}

cl_mem Traces::describe(std::size_t argument, rewrite::Extent& extent) const {
  const auto trace = std::ranges::find(traces_, argument, &Trace::argument);
  if (trace == traces_.end()) return nullptr;
  extent.shadow_offset = bounds_of(*trace->object).begin;
  extent.flags = (extent.flags & (rewrite::kLoads | rewrite::kStores)) | rewrite::kHasShadow |
                 granule_shift(*trace->object) << rewrite::kGranuleShift | trace->plain_size << rewrite::kPlainShift;
  return trace->shadow->buffer();
}

// What the arguments of one storage did is given to the one that stored, or else to the first that loaded.
void Traces::download(Device& device, std::span<const rewrite::Marks> marks, std::uint8_t stamp) {
  std::map<std::shared_ptr<KernelShadow>, std::vector<Trace*>> sharers;
  for (Trace& trace : traces_) sharers[trace.shadow].push_back(&trace);
  std::vector<std::shared_ptr<KernelShadow>> lost;
  for (const auto& [shadow, traces] : sharers) {
    const auto rank = [&](const Trace* trace) {
      return std::pair(marks[trace->argument].stored == stamp, marks[trace->argument].loaded == stamp);
    };
    Trace& chief = *std::ranges::max(traces, {}, rank);
    std::vector<Range> parts;
    for (const Trace* trace : traces) {
      chief.loaded |= rank(trace).second;
      std::ranges::copy(changed_parts(*trace->object, marks[trace->argument], stamp), std::back_inserter(parts));
    }
    if (!shadow->download(device, std::move(parts), chief.touched)) lost.push_back(shadow);
  }
  for (const auto& shadow : lost) drop(shadow);
}

void Traces::settle(model::Alias& alias) const {
  const auto a = std::ranges::find(traces_, alias.arguments[0]->index, &Trace::argument);
  const auto b = std::ranges::find(traces_, alias.arguments[1]->index, &Trace::argument);
  if (a == traces_.end() || b == traces_.end() || !a->is_apart || !b->is_apart) return;
  const Certainty seen =
      std::max({overlap(a->touched.stored, b->touched.stored), overlap(a->touched.stored, b->touched.loaded),
                overlap(a->touched.loaded, b->touched.stored)});
  if (seen != Certainty::unknown) alias.conflict = seen;
}

void Traces::enter(const Kernel& kernel, model::Command& command) {
  for (model::Alias& alias : command.aliases) settle(alias);
  std::vector<Access> real;
  for (const Trace& trace : traces_) {
    Storage& storage = *trace.object->storage;
    for (const Footprint& bytes : trace.touched.stored.footprints()) storage.definedness.written(bytes);
    KernelShadow::put_back(storage, trace.shadow);

    const model::KernelArgument* argument = &kernel.signature->parameters[trace.argument].description;
    const auto is_guess = [&](const Access& access) { return access.argument.get() == argument; };
    const auto guess = std::ranges::find_if(command.accesses, is_guess);
    if (guess == command.accesses.end()) continue;
    guess->observed = true;
    if (trace.shadow->purpose() != Purpose::accesses) continue;
    Access access = *guess;
    access.aim = kEverywhere;
    // The shadow does not say which of the stored bytes were loaded first.
    access.reads = trace.loaded ? Certainty::guessed : Certainty::no;
    access.writes = Certainty::certain;
    add_accesses(trace.touched.stored, access, real);
    access.reads = Certainty::certain;
    access.writes = Certainty::no;
    add_accesses(trace.touched.loaded, access, real);
    // The launch holds the object even if it touches none of it.
    guess->bytes = {};
    guess->reads = guess->writes = Certainty::no;
  }
  traces_.clear();
  command.accesses.insert(command.accesses.begin(), real.begin(), real.end());
  checker().watcher.observed(command, real.size());
}

}  // namespace clsan::layer
