// Loads a plugin privately, as Python loads an extension module, and runs it: `plugin_host PLUGIN`.
#include <dlfcn.h>

#include "support/opencl.h"

int main(int argc, char** argv) {
  CHECK(argc == 2);
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (!plugin) check_failed(__FILE__, __LINE__, dlerror());
  return reinterpret_cast<int (*)()>(dlsym(plugin, "main"))();
}
