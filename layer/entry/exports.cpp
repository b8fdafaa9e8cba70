// The symbols by which the program's calls reach preload.cpp.
#include "arch/machine.h"
#include "layer/entry/api_list.h"

#define CLSAN_EXPORT_ENTRY(function) CLSAN_EXPORT_JUMP(function, clsan_entry_##function);
CLSAN_API(CLSAN_EXPORT_ENTRY)

CLSAN_EXPORT_CHOSEN(dlsym, clsan_choose_dlsym);
