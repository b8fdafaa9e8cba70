// Host memory of the kind that the command line names, so that one scenario covers them all.
#pragma once

#include "support/device.h"

// `stack` is room in a frame that outlives the scenario.
void choose_host_memory(const char* kind, char* stack, size_t stack_bytes);

// Memory of the chosen kind, full of `value`. It is never given back.
int* host_ints(const Device& cl, int value, size_t bytes = kBytes);

// A whole block from malloc, full of `value`.
int* heap_ints(int value, size_t bytes = kBytes);

// Whole pages from mmap, full of `value`.
int* page_ints(int value, size_t bytes = kBytes);

// An empty file with no name.
int scratch_file();
