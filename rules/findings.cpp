#include "rules/findings.h"

namespace clsan::rules {
namespace {

report::Side side(std::string role, const Origin& origin) {
  return {std::move(role), origin.stack, origin.queue ? fmt::format("queue {}", origin.queue) : "host", origin.step};
}

std::string call_of(const Origin& origin) {
  if (!origin.call) return "the host";
  return origin.queue ? fmt::format("{} (queue {})", origin.call, origin.queue) : origin.call;
}

std::string route_of(const Access& access) {
  if (!access.argument) return "";
  const auto& [kernel, index, name, why_written] = *access.argument;
  std::string route = index ? fmt::format("argument {}", *index) : "declared with clSetKernelExecInfo";
  if (!name.empty()) route += fmt::format(" '{}'", name);
  if (why_written && likely(access.writes)) route += fmt::format(", {}", why_written);
  return fmt::format(" (kernel '{}', {})", kernel, route);
}

}  // namespace

Verdict::Verdict(const Rule& rule, const Origin& origin, std::string message)
    : rule_(&rule),
      finding_{rule.name, rule.severity, std::move(message), rule.hint,
               side(origin.call ? origin.call : "host access", origin)} {}

Verdict& Verdict::related(std::string_view role, const Origin& origin) {
  finding_.related.push_back(side(fmt::format("{} {}", role, call_of(origin)), origin));
  return *this;
}

Verdict& Verdict::mapped_by(const Map& map) {
  const Range bytes = map.bytes.bounds() - map.object->extent.begin;
  const Origin& origin = map.mapped->origin;
  finding_.related.push_back(side(fmt::format("mapped by {} ({}, {}, bytes {} to {})", origin.call, map.object->name,
                                              map.flags_name(), bytes.begin, bytes.end),
                                  origin));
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
  const char* verb = touch.kind == Touch::Kind::load    ? "load from"
                     : touch.kind == Touch::Kind::store ? "store to"
                                                        : "access to";
  return touch.origin.call ? fmt::format("{}: {}", touch.origin.call, verb) : verb;
}

std::string action(const Access& access) {
  const char* verb = access.writes == Certainty::certain   ? "writes"
                     : access.writes == Certainty::guessed ? "may write"
                     : access.reads == Certainty::certain  ? "reads"
                                                           : "uses";
  return fmt::format("{} {} {}{}", access.command->origin.call, verb,
                     access.object ? access.object->name : "host memory", route_of(access));
}

}  // namespace clsan::rules
