#include "rules/findings.h"

#include <bit>

namespace clsan::rules {
namespace {

report::Side side(std::string role, const Origin& origin) {
  return {std::move(role), origin.stack, origin.queue ? fmt::format("queue {}", origin.queue) : "host", origin.step};
}

std::string call_of(const Origin& origin) {
  if (!origin.call) return "the host";
  return origin.queue ? fmt::format("{} (queue {})", origin.call, origin.queue) : origin.call;
}

const char* verb_of(const model::ByteAccess& access) {
  return access.writes == Certainty::certain   ? "writes"
         : access.writes == Certainty::guessed ? "may write"
         : access.reads == Certainty::certain  ? "reads"
                                               : "uses";
}

std::string route_of(const Access& access) {
  if (!access.argument) return "";
  const auto& [kernel, index, name, why_written] = *access.argument;
  std::string route = index ? fmt::format("argument {}", *index) : "declared with clSetKernelExecInfo";
  if (!name.empty()) route += fmt::format(" '{}'", name);
  if (why_written && likely(access.writes) && !(access.observed && access.exact))
    route += fmt::format(", {}", why_written);
  return fmt::format(" (kernel '{}', {})", kernel, route);
}

// By bit, as the specification numbers them.
constexpr const char* kMapFlags[] = {"CL_MAP_READ", "CL_MAP_WRITE", "CL_MAP_WRITE_INVALIDATE_REGION"};
constexpr const char* kMemoryFlags[] = {"CL_MEM_READ_WRITE",
                                        "CL_MEM_WRITE_ONLY",
                                        "CL_MEM_READ_ONLY",
                                        "CL_MEM_USE_HOST_PTR",
                                        "CL_MEM_ALLOC_HOST_PTR",
                                        "CL_MEM_COPY_HOST_PTR",
                                        nullptr,
                                        "CL_MEM_HOST_WRITE_ONLY",
                                        "CL_MEM_HOST_READ_ONLY",
                                        "CL_MEM_HOST_NO_ACCESS",
                                        "CL_MEM_SVM_FINE_GRAIN_BUFFER",
                                        "CL_MEM_SVM_ATOMICS",
                                        "CL_MEM_KERNEL_READ_AND_WRITE"};

std::string names_of(std::uint64_t flags, std::span<const char* const> names) {
  std::string text;
  for (; flags != 0; flags &= flags - 1) {
    const std::size_t bit = std::countr_zero(flags);
    if (!text.empty()) text += " | ";
    text += bit < names.size() && names[bit] ? names[bit] : fmt::format("{:#x}", std::uint64_t{1} << bit);
  }
  return text.empty() ? "no flags" : text;
}

}  // namespace

std::string map_flags(std::uint64_t flags) { return names_of(flags, kMapFlags); }

Verdict::Verdict(const Rule& rule, const Origin& origin, std::string message)
    : rule_(&rule),
      finding_{rule.name, rule.severity, std::move(message), std::string(rule.hint),
               side(origin.call ? origin.call : "host access", origin)},
      involves_kernel_(origin.is_launch) {}

Verdict& Verdict::related(std::string_view role, const Origin& origin) {
  finding_.related.push_back(side(fmt::format("{} {}", role, call_of(origin)), origin));
  involves_kernel_ |= origin.is_launch;
  return *this;
}

Verdict& Verdict::mapped_by(const Map& map) {
  const auto add = [&](const char* role, const Origin& origin, std::uint64_t flags, Range bytes) {
    bytes = bytes - map.object->extent.begin;
    finding_.related.push_back(side(fmt::format("{} {} ({}, {}, bytes {} to {})", role, origin.call, map.object->name,
                                                map_flags(flags), bytes.begin, bytes.end),
                                    origin));
  };
  add("mapped by", map.mapped->origin, map.flags, map.bytes.bounds());
  for (const auto& [origin, flags, bytes] : map.alternatives) add("or else left mapped by", origin, flags, bytes);
  return created(*map.object);
}

Verdict& Verdict::created(const std::string& name, std::size_t size, std::uint64_t flags, const Origin& origin) {
  const std::string role =
      fmt::format("{} ({}, {}) created by {}", name, amount(size), names_of(flags, kMemoryFlags), origin.call);
  finding_.related.push_back(side(role, origin));
  return *this;
}

Verdict& Verdict::created(const model::MemObject& object) {
  return created(object.name, object.extent.size(), object.flags, object.created);
}

Verdict& Verdict::created(const Storage& storage) {
  return created(storage.name, storage.size, storage.flags, storage.created);
}

Verdict& Verdict::in_block(Range block) {
  host_block_ = block;
  if (!block.empty()) finding_.message += fmt::format(" (in a block of {})", amount(block.size()));
  return *this;
}

Verdict& Verdict::missing(std::string what) {
  finding_.missing = std::move(what);
  return *this;
}

Verdict& Verdict::missing_wait_for(const Command& command) { return missing("a wait for " + call_of(command.origin)); }

Verdict& Verdict::at_once() {
  at_once_ = true;
  return *this;
}

Verdict& Verdict::at_most(Severity severity) {
  finding_.severity = std::min(finding_.severity, severity);
  return *this;
}

Verdict& Verdict::certain_if(bool certain) {
  uncertain_ = !certain;
  return certain ? *this : at_most(Severity::warning);
}

Verdict& Verdict::unless_host_orders(const Command& a, const Command& b, std::function<bool()> excuse) {
  a_ = a.shared_from_this();
  b_ = b.shared_from_this();
  excuse_ = std::move(excuse);
  return *this;
}

bool Verdict::excused() const { return excuse_ ? excuse_() : !a_->pending() || !b_->pending(); }

std::string amount(std::size_t bytes) {
  if (bytes != 0 && bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  if (bytes != 0 && bytes % (1 << 10) == 0) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
}

std::string action(const Touch& touch) {
  const char* verb = touch.kind == Touch::Kind::load ? "load from" : "store to";
  return touch.origin.call ? fmt::format("{}: {}", touch.origin.call, verb) : verb;
}

std::string action(const Access& access) {
  return fmt::format("{} {} {}{}", access.command->origin.call, verb_of(access), access.object->name, route_of(access));
}

std::string action(const HostAccess& access) {
  return fmt::format("{} {} host memory", access.command->origin.call, verb_of(access));
}

}  // namespace clsan::rules
