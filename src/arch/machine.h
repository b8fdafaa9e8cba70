// A signal's context, other stacks, and exported jumps. Each processor's header defines the same names.
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/machine.h"
#elif defined(__aarch64__)
#include "arch/aarch64/machine.h"
#else
#error "clsan knows x86-64 and AArch64; the files in this folder are all that a port needs to change"
#endif
