// The way in through OPENCL_LAYERS: the cl_loader_layers interface, versions 1.0.0 and 1.0.1.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <string>

#include "layer/entry/api_list.h"
#include "layer/entry/entry.h"

namespace clsan::layer {
namespace {

constexpr cl_uint kLayerApiVersionQuery = 0x4240;
constexpr cl_uint kLayerNameQuery = 0x4241;
constexpr cl_uint kLayerApiVersion = 100;
constexpr cl_uint kKnownEntries = sizeof(cl_icd_dispatch) / sizeof(void*);

// A process can hold several loaders, as when a Python wheel bundles its own, and each has its own next table.
constexpr std::size_t kMaxLoaders = 2;

CLSAN_API(CLSAN_DEFINE_NAME)

struct Tables {
  cl_icd_dispatch next;
  cl_icd_dispatch ours;
  const cl_icd_dispatch* target;
};
Tables tables[kMaxLoaders];

template <std::size_t loader>
struct Route {
  static const cl_icd_dispatch& driver(const void*) { return tables[loader].next; }

  static void fill() {
#define CLSAN_FILL(function) \
  if (tables[loader].next.function) tables[loader].ours.function = CLSAN_ENTRY(Route, function);
    CLSAN_API(CLSAN_FILL)
  }
};

cl_int answer(const void* answer, std::size_t answer_size, std::size_t size, void* value, std::size_t* size_ret) {
  if (value && size < answer_size) return CL_INVALID_VALUE;
  if (value) std::memcpy(value, answer, answer_size);
  if (size_ret) *size_ret = answer_size;
  return CL_SUCCESS;
}

// ocl-icd cuts OPENCL_LAYERS short at its first colon, in place, and child processes would go unchecked.
void stay_listed() {
  const char* const listed = std::getenv("OPENCL_LAYERS");
  Dl_info self{};
  if (!listed || !dladdr(tables, &self) || std::strstr(listed, basename(self.dli_fname))) return;
  setenv("OPENCL_LAYERS", (std::string(listed) + ":" + self.dli_fname).c_str(), 1);
}

cl_int init(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_ret, const cl_icd_dispatch** ours) {
  if (!target || !entries_ret || !ours) return CL_INVALID_VALUE;
  Tables* const free = std::ranges::find_if(tables, [&](Tables& t) { return !t.target || t.target == target; });
  if (free == std::end(tables)) return CL_OUT_OF_RESOURCES;
  *entries_ret = std::min(entries, kKnownEntries);
  *free = {.target = target};
  std::memcpy(&free->next, target, *entries_ret * sizeof(void*));
  (free == tables ? Route<0>::fill : Route<1>::fill)();
  *ours = &free->ours;
  stay_listed();
  return CL_SUCCESS;
}

}  // namespace

CLSAN_EXPORT cl_int clGetLayerInfo(cl_uint query, std::size_t size, void* value, std::size_t* size_ret) {
  if (query == kLayerApiVersionQuery) return answer(&kLayerApiVersion, sizeof kLayerApiVersion, size, value, size_ret);
  if (query == kLayerNameQuery) return answer("clsan", sizeof "clsan", size, value, size_ret);
  return CL_INVALID_VALUE;
}

CLSAN_EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_ret,
                                const cl_icd_dispatch** ours) {
  return init(entries, target, entries_ret, ours);
}

CLSAN_EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_ret,
                                              const cl_icd_dispatch** ours, const void* /*properties*/) {
  return init(entries, target, entries_ret, ours);
}

// The library stays loaded, and writes its summary when the process exits.
CLSAN_EXPORT cl_int clDeinitLayer() {
  for (Tables& loader : tables) loader.target = nullptr;
  return CL_SUCCESS;
}

}  // namespace clsan::layer
