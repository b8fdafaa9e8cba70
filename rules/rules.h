#pragma once

// The rules, by the occasion on which they are asked. None calls OpenCL or the system, or changes the model.
#include <map>

#include "model/image_layout.h"
#include "rewrite/launch_layout.h"
#include "rules/findings.h"

namespace clsan::rules {

// Before the driver sees a command, for misuse that may crash it. The command has no place in the order yet.
void check_request(const Command& command, const Model& model, Findings& out);

// Once it is accepted and has its place.
void check_command(const Command& command, const Model& model, Findings& out);

void check_touch(const Touch& touch, const Model& model, Findings& out);

// Calls, before they are forwarded.
void check_handle(const model::Counted& object, std::string_view name, const Origin& use, Findings& out);
void check_last_release(const model::MemObject& object, const Origin& release, Findings& out);
void check_last_release(const model::Event& event, const Origin& release, Findings& out);
void check_unmap_pointer(const model::MemObject& object, std::uintptr_t pointer, const Model& model,
                         const Origin& unmap, Findings& out);
void check_pitches(Extent region_bytes, std::size_t row_pitch, std::size_t slice_pitch, const Origin& call,
                   Findings& out);
void check_fits(Range bytes, Range block, const Origin& call, Findings& out);
void check_svm_pointer(std::uintptr_t pointer, const Model& model, const Origin& use, Findings& out);
void check_svm_free(const model::MemObject& block, const Command* free_command, const Origin& call, Findings& out);
void check_indirect_users(const model::MemObject& block, const Model& model, const Origin& call, Findings& out);
void check_blocking_in_callback(const Origin& call, const Origin& registration, Findings& out);

// Calls, after they return.
void note_failed_call(const Origin& call, int error, const model::Clause* flaw, const Command* command, Findings& out);
void report_accepted_flaw(const model::Clause& flaw, const Origin& call, Findings& out, std::string_view detail = "");
void check_flushed(const model::Nodes& awaited, const Model& model, const Origin& wait, Findings& out);
void check_polls(const model::Event& event, bool is_complete, const Origin& query, Findings& out);
void report_awaited_callback(const Origin& enqueue, const Origin& registration, Findings& out);

// Kernels that several threads use.
void report_replaced_argument(const model::KernelArgument& argument, const Origin& replaced, const Origin& launch,
                              Findings& out);
void report_simultaneous_arguments(std::string_view kernel, const Origin& call, Findings& out);

// "argument 0 'out'"
std::string name_of(const model::KernelArgument& argument);

// A command buffer's own commands, at its enqueue.
void report_recorded_race(const Access& earlier, const Access& later, const Origin& enqueue, Findings& out);

// What a twin has noticed.
struct KernelFault {
  rewrite::Fault what;
  report::KernelLine line;
  std::string kernel;
  std::string target;  // "argument 0 'out'". Empty if the pointer came from nothing known.
  model::ObjectPtr object;
};
void report_kernel_fault(const KernelFault& fault, const Origin& launch, Findings& out);
Verdict& report_unwritten(const std::string& action, const Origin& origin, Findings& out);

// What watching has noticed other than by a touch.
void check_memory_gone(Range bytes, const Model& model, const Origin& origin, bool frame_ended, Findings& out);
void report_changed_slack(const Map& map, std::uintptr_t address, const Origin& unmap, Findings& out);
void report_changed_source(const Command& write, bool held_back, const Origin& noticed, Findings& out);
void report_changed_storage(const Access& user, const Origin& noticed, Findings& out);
void report_never_awaited(const Command& read, Findings& out);
void check_copied_source(const Storage& storage, const Origin& launch, Findings& out);

// Equal strings for the stacks of one call site. leak_stacks() adds the keys that check_leaks() needs.
using Sites = std::map<report::StackId, std::string>;
void leak_stacks(const Model& model, Sites& sites);
void check_leaks(const Model& model, const Sites& sites, Findings& out);

// What a blocked call waits for, as far as the program itself must bring it about.
Verdict explain_hang(const Origin& call, const model::Nodes& awaited, double seconds);

}  // namespace clsan::rules
