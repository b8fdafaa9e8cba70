// Two short routines that any hostile setting can be tried with.
#pragma once

#include "support/device.h"

// Correct use of each kind of watched memory, with its data checked.
void work_correctly(const Device& cl, cl_command_queue queue = nullptr);

// A pointer that a map returned and that has been unmapped.
int* stale_map(const Device& cl);
