// The counted calls through dlopen and dlsym: `dlopened [LOADER]`.
#include <dlfcn.h>

#include "loaders/counted_calls.h"

int main(int argc, char** argv) {
  void* loader = dlopen(argc > 1 ? argv[1] : "libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
  CHECK(loader != nullptr);
  CHECK(dlsym(loader, "clNoSuchFunction") == nullptr && dlerror() != nullptr);
  cl_icd_dispatch functions = {};
#define LOOK_UP(name) functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(loader, #name));
  EACH_COUNTED_FUNCTION(LOOK_UP)
  make_counted_calls(functions);
}
