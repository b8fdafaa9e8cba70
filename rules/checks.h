#pragma once

// Every check, by the file that holds it. rules.cpp says in which order they run.
#include "rules/findings.h"

namespace clsan::rules {

// map_access.cpp
void check_mapped_touch(const Touch& touch, const Model& model, Findings& out);
void check_transfer_through_map(const Command& command, const Model& model, Findings& out);
void check_unmap_of_busy_map(const Command& command, const Model& model, Findings& out);

// map_state.cpp
void check_map_overlap(const Command& command, const Model& model, Findings& out);
void check_command_on_mapped(const Command& command, const Model& model, Findings& out);

// pending_transfers.cpp
void check_transfer_touch(const Touch& touch, const Model& model, Findings& out);
void check_host_range_race(const Command& command, const Model& model, Findings& out);

// host_extent.cpp
void check_host_side_fits(const Command& command, const Model& model, Findings& out);

// host_lifetime.cpp
void check_storage_still_there(const Command& command, const Model& model, Findings& out);

// in_place.cpp
void check_in_place_transfer(const Command& command, const Model& model, Findings& out);
void check_transfer_overlaps_host_ptr(const Command& command, const Model& model, Findings& out);

// host_ptr_contents.cpp
void check_host_ptr_touch(const Touch& touch, const Model& model, Findings& out);
void check_host_ptr_contents(const Command& command, const Model& model, Findings& out);
void check_writer_overtakes_callback(const Command& command, const Model& model, Findings& out);

// host_ptr_overlap.cpp
void check_host_ptr_overlap(const Command& command, const Model& model, Findings& out);

// command_race.cpp
void check_command_race(const Command& command, const Model& model, Findings& out);

// unwritten.cpp
void check_unwritten(const Command& command, const Model& model, Findings& out);

// svm.cpp
void check_svm_still_there(const Command& command, const Model& model, Findings& out);
void check_svm_touch(const Touch& touch, const Model& model, Findings& out);

// synchronisation.cpp
void check_polled_touch(const Touch& touch, const Model& model, Findings& out);

// kernel_arguments.cpp
void check_argument_aliases(const Command& command, const Model& model, Findings& out);

// portability.cpp
void check_write_from_pending_read(const Command& command, const Model& model, Findings& out);

// speed.cpp
void advise_on_speed(const Command& command, const Model& model, Findings& out);

}  // namespace clsan::rules
