#include "rules/rules.h"

#include "rules/checks.h"

namespace clsan::rules {
namespace {

template <auto... checks>
constexpr auto in_turn =
    [](const auto& subject, const Model& model, Findings& out) { (checks(subject, model, out), ...); };

// These skip checks that the command cannot fail, as most commands touch no memory of the host's.
template <auto... checks>
void with_host_storage(const Command& command, const Model& model, Findings& out) {
  if (command.uses_host_storage) in_turn<checks...>(command, model, out);
}
template <auto... checks>
void with_host(const Command& command, const Model& model, Findings& out) {
  if (command.involves_host()) in_turn<checks...>(command, model, out);
}

// In each list the more specific rule comes first, because a finding mutes those after it that are no more severe.
constexpr auto kRequestChecks =
    with_host<check_transfer_through_map, with_host_storage<check_storage_still_there, check_svm_still_there>,
              check_host_side_fits, check_map_overlap>;

constexpr auto kCommandChecks =
    in_turn<check_argument_aliases, with_host_storage<check_in_place_transfer, check_transfer_overlaps_host_ptr>,
            with_host<check_unmap_of_busy_map>, check_command_on_mapped, check_command_race,
            with_host<check_host_range_race, with_host_storage<check_host_ptr_overlap, check_writer_overtakes_callback>,
                      check_host_ptr_contents>,
            check_unwritten, with_host<check_write_from_pending_read, advise_on_speed>>;

constexpr auto kTouchChecks =
    in_turn<check_mapped_touch, check_transfer_touch, check_host_ptr_touch, check_svm_touch, check_polled_touch>;

constexpr std::string_view kNames[] = {
    "use-after-unmap",
    "map-not-ready",
    "map-out-of-bounds",
    "map-read-only-write",
    "map-overlap",
    "command-on-mapped",
    "unmap-bad-pointer",
    "release-while-mapped",
    "read-not-ready",
    "write-source-modified",
    "host-memory-freed",
    "host-range-race",
    "host-buffer-overflow",
    "pitch-too-small",
    "in-place-transfer-conflict",
    "transfer-overlaps-host-ptr",
    "host-ptr-stale-read",
    "host-ptr-unmapped-write",
    "host-ptr-race",
    "host-ptr-overlap",
    "copied-source-changed",
    "command-race",
    "uninitialized-read",
    "partly-unwritten-download",
    "released-object-use",
    "event-leak",
    "memory-leak",
    "blocking-in-callback",
    "user-event-never-set",
    "missing-flush",
    "polled-not-waited",
    "svm-not-mapped",
    "device-memory-on-host",
    "svm-free-in-use",
    "kernel-out-of-bounds",
    "kernel-access-flags",
    "svm-not-declared",
    "kernel-argument-alias",
    "kernel-shared-by-threads",
    "call-failed",
    "nonportable-call",
    "driver-hazard",
    "fails-on-harsh-device",
    "avoidable-copy",
    "partial-map-of-pinned-image",
};

}  // namespace

std::span<const std::string_view> rule_names() { return kNames; }

void check_request(const Command& command, const Model& model, Findings& out) { kRequestChecks(command, model, out); }

void check_command(const Command& command, const Model& model, Findings& out) { kCommandChecks(command, model, out); }

void check_touch(const Touch& touch, const Model& model, Findings& out) { kTouchChecks(touch, model, out); }

}  // namespace clsan::rules
