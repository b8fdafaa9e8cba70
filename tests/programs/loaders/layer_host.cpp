// Plays a loader to a layer, with a dispatch table of any length: `layer_host LAYER old|new short|exact|long`.
#include <CL/cl_layer.h>
#include <sys/mman.h>

#include <cstddef>

#include "loaders/counted_calls.h"
#include "loaders/vendor.h"

namespace {

constexpr cl_uint kKnownEntries = sizeof(cl_icd_dispatch) / sizeof(void*);
constexpr cl_uint kVersion12Entries = offsetof(cl_icd_dispatch, clCreateFromGLTexture) / sizeof(void*) + 1;

using InitWithProperties = cl_int (*)(cl_uint, const cl_icd_dispatch*, cl_uint*, const cl_icd_dispatch**,
                                      const cl_properties*);

template <typename Function>
Function exported(void* layer, const char* name) {
  void* function = dlsym(layer, name);
  CHECK(function != nullptr);
  return reinterpret_cast<Function>(function);
}

// The table ends at a page that cannot be read, so a layer that looks past it crashes.
const cl_icd_dispatch* fenced_table(const cl_icd_dispatch& driver, cl_uint entries) {
  const size_t page = getpagesize();
  char* pages = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
  char* table = pages + page - entries * sizeof(void*);
  std::memcpy(table, &driver, (entries < kKnownEntries ? entries : kKnownEntries) * sizeof(void*));
  return reinterpret_cast<const cl_icd_dispatch*>(table);
}

void check_layer_info(void* layer) {
  const auto get_info = exported<pfn_clGetLayerInfo>(layer, "clGetLayerInfo");
  cl_layer_api_version version = 0;
  CHECK_CL(get_info(CL_LAYER_API_VERSION, sizeof version, &version, nullptr));
  CHECK(version == CL_LAYER_API_VERSION_100);
  CHECK(get_info(CL_LAYER_API_VERSION, 1, &version, nullptr) == CL_INVALID_VALUE);
  CHECK(get_info(0, sizeof version, &version, nullptr) == CL_INVALID_VALUE);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const bool new_scheme = std::strcmp(argv[2], "new") == 0;
  cl_uint entries = kKnownEntries;
  if (std::strcmp(argv[3], "short") == 0) entries = kVersion12Entries;
  if (std::strcmp(argv[3], "long") == 0) entries = kKnownEntries + 20;

  cl_platform_id platform = nullptr;
  get_vendor_platform(1, &platform, nullptr);
  cl_icd_dispatch functions = dispatch_of(platform);
  functions.clGetPlatformIDs = get_vendor_platform;
  const cl_icd_dispatch* target = fenced_table(functions, entries);

  void* layer = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  CHECK(layer != nullptr);
  check_layer_info(layer);
  cl_uint own_entries = 0;
  const cl_icd_dispatch* own = nullptr;
  const auto initialise = [&](const cl_icd_dispatch* table) {
    if (!new_scheme) return exported<pfn_clInitLayer>(layer, "clInitLayer")(entries, table, &own_entries, &own);
    return exported<InitWithProperties>(layer, "clInitLayerWithProperties")(entries, table, &own_entries, &own,
                                                                            nullptr);
  };
  CHECK(initialise(nullptr) == CL_INVALID_VALUE);
  CHECK_CL(initialise(target));

#define OVERRIDE(name) \
  if (offsetof(cl_icd_dispatch, name) < own_entries * sizeof(void*) && own->name) functions.name = own->name;
  EACH_COUNTED_FUNCTION(OVERRIDE)
  make_counted_calls(functions);

  if (!new_scheme) return 0;
  CHECK_CL(exported<cl_int (*)()>(layer, "clDeinitLayer")());
  CHECK(dlclose(layer) == 0);
}
