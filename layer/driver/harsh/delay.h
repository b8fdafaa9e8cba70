// The liberty `delay`. A command is held until the program could tell: it waits for the command or for one that
// follows, or has flushed such a one and can observe it, or did so long ago. Commands that start together and have no
// order run from last to first.
#pragma once

#include "layer/driver/harsh/state.h"

namespace clsan::layer::harsh {

// These need the lock.
void hold(const CommandPtr& command, GatePtr gate);
GatePtr let_go_of(Command& command);
bool holds_any();
// Whether so much is held that it should start, as it would once a real driver's buffers were full.
bool holds_too_much();
// Keeps a reference of the program's until no command is held: the specification forbids releases before a user event
// is set.
void keep_while_held(std::shared_ptr<void> reference, std::size_t bytes);
// Whether the command has started before an earlier one that still waits.
bool overtakes_any(const Command& command);
model::Nodes held_though_flushed();
// These two return what must start for it.
model::Nodes observe(const CommandPtr& command);
model::Nodes flush(cl_command_queue handle);

// With all that they follow. What only `afterwards` needs runs last.
void start(model::Nodes needed, model::Nodes afterwards = {});
void start_all();
// From now on a command starts only together with all earlier ones.
void stop_overtaking();

}  // namespace clsan::layer::harsh
