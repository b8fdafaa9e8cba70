// The counted calls through the dynamic linker. Built as a program, and as a plugin whose entry point is `main`.
#include "loaders/counted_calls.h"

int main() {
  cl_icd_dispatch functions = {};
#define TAKE(name) functions.name = name;
  EACH_COUNTED_FUNCTION(TAKE)
  make_counted_calls(functions);
  return 0;
}
