// The way in through LD_PRELOAD: OpenCL's own symbols, and dlsym for programs that load OpenCL themselves.
#include "layer/entry/preload.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "layer/entry/api_list.h"
#include "layer/entry/entry.h"
#include "layer/libc/next.h"

namespace clsan::layer {
namespace {

constexpr const char* kProbe = "clGetPlatformIDs";

CLSAN_API(CLSAN_DEFINE_NAME)

constexpr cl_icd_dispatch kNoLoader{};
struct Loader {
  void* library;
  cl_icd_dispatch next;
};
std::atomic<const Loader*> loader;

// A library that the user preloads after clsan keeps its place in front of the loader.
void* next_function(void* library, const char* name) {
  void* const global = real_dlsym()(RTLD_NEXT, name);
  return global ? global : real_dlsym()(library, name);
}

// The library that gives `handle` its OpenCL functions, opened for good; or null.
void* library_behind(void* handle) {
  void* const function = handle ? real_dlsym()(handle, kProbe) : nullptr;
  Dl_info info{};
  if (!function || is_ours(function) || !dladdr(function, &info)) return nullptr;
  return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

// Where the caller's symbols would have been bound without clsan: the global scope, then its own dependencies.
// A caller that ended in a jump is not known, and so every loaded library is tried last.
void* find_library(const void* caller) {
  if (void* global = library_behind(RTLD_NEXT)) return global;
  std::vector<std::string> candidates;
  if (Dl_info info{}; dladdr(caller, &info)) candidates.emplace_back(info.dli_fname);
  const auto list = [](dl_phdr_info* module, std::size_t, void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(module->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(list, &candidates);
  for (const std::string& name : candidates) {
    void* const module = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* const library = library_behind(module);
    if (module) dlclose(module);
    if (library) return library;
  }
  return library_behind(dlopen("libOpenCL.so.1", RTLD_LAZY));
}

// No lock: dlopen runs constructors that call OpenCL. The first thread to finish wins.
const cl_icd_dispatch& adopt(void* library) {
  if (!library) return kNoLoader;
  auto* const found = new Loader{library};
#define CLSAN_RESOLVE(function) \
  found->next.function = reinterpret_cast<decltype(found->next.function)>(next_function(library, #function));
  CLSAN_API(CLSAN_RESOLVE)
  dlerror();
  const Loader* earlier = nullptr;
  if (!loader.compare_exchange_strong(earlier, found)) delete found;
  return loader.load()->next;
}

struct Route {
  static const cl_icd_dispatch& driver(const void* caller) {
    const Loader* const known = loader.load(std::memory_order_acquire);
    return known ? known->next : adopt(find_library(caller));
  }
};

}  // namespace

#define CLSAN_DEFINE_ENTRY(function) \
  extern "C" __attribute__((used)) constexpr auto clsan_entry_##function = CLSAN_ENTRY(Route, function);
CLSAN_API(CLSAN_DEFINE_ENTRY)

void* exported_entry(const char* name) {
#define CLSAN_MATCH(function) \
  if (std::strcmp(name, #function) == 0) return reinterpret_cast<void*>(clsan_entry_##function);
  CLSAN_API(CLSAN_MATCH)
  return nullptr;
}

void* in_front_of(void* function, const char* name) {
  const Loader* const known = loader;
  return known && real_dlsym()(known->library, name) == function ? exported_entry(name) : function;
}

namespace {

void* look_up_opencl(void* handle, const char* name) {
  void* const found = real_dlsym()(handle, name);
  if (!found) return nullptr;
  if (is_ours(found)) {
    // The program asks whether OpenCL is there, and clsan's own symbols must not make it so.
    return real_dlsym()(RTLD_NEXT, name) ? found : nullptr;
  }
  // A loader's look-up in a driver, which has this entry point for loaders, is not the program's.
  const bool is_driver = real_dlsym()(handle, "clIcdGetPlatformIDsKHR") || !real_dlsym()(handle, "clEnqueueMapBuffer");
  if (!loader && !is_driver) adopt(library_behind(handle));
  dlerror();
  return in_front_of(found, name);
}

}  // namespace

extern "C" __attribute__((used)) Dlsym clsan_choose_dlsym(void* handle, const char* name) {
  const bool ours =
      name && name[0] == 'c' && name[1] == 'l' && !this_thread.call && handle != RTLD_NEXT && exported_entry(name);
  return ours ? look_up_opencl : real_dlsym();
}

}  // namespace clsan::layer
