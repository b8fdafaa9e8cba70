// Decides what the program gets for each extension function that it looks up.
#include "layer/calls/contexts_and_queues.h"
#include "layer/calls/intercepts.h"
#include "layer/calls/memory_creation.h"
#include "layer/calls/ordering.h"
#include "layer/entry/preload.h"
#include "layer/extensions/wrappers.h"
#include "layer/libc/next.h"

namespace clsan::layer {
namespace {

using CreateQueue = cl_command_queue (*)(cl_context, cl_device_id, const cl_properties*, cl_int*);
cl_command_queue create_queue(CreateQueue real, cl_context context, cl_device_id device,
                              const cl_properties* properties, cl_int* status) {
  return note_queue(real(context, device, properties, status), context, properties);
}

using CreateBufferNv = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
cl_mem create_buffer_nv(CreateBufferNv real, cl_context context, cl_mem_flags flags, cl_bitfield nv_flags,
                        std::size_t size, void* host, cl_int* status) {
  return create_buffer(context, flags, size, host, true, status, [&](cl_mem_flags given, void* memory, cl_int* code) {
    return real(context, given, nv_flags, size, memory, code);
  });
}

cl_int share(ShareFunction real, cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_uint count,
             const cl_event* waits, cl_event* done) {
  return enqueue_sharing(real, queue, object_count, objects, {count, waits, done});
}

// Queries and devices cannot order commands, write memory, or make or end the objects that clsan follows.
bool is_harmless(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"clGet",
                                            "clIcd",
                                            "clLogMessages",
                                            "clCreateSubDevices",
                                            "clRetainDevice",
                                            "clReleaseDevice",
                                            "clCreateProgramWithIL",
                                            "clSetPerfHint",
                                            "clFinalizeCommandBuffer"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

void* wrapper_for(const Lookup& lookup) {
  if (lookup.name == "clCreateCommandQueueWithPropertiesKHR") return wrap<create_queue>(lookup);
  if (lookup.name == "clCreateBufferNV") return wrap<create_buffer_nv>(lookup);
  if (lookup.name.starts_with("clEnqueue") && lookup.name.ends_with("ExternalMemObjectsKHR"))
    return wrap<share, 8>(lookup);
  if (void* wrapper = wrap_semaphore_function(lookup)) return wrapper;
  if (void* wrapper = wrap_usm_function(lookup)) return wrapper;
  return wrap_command_buffer_function(lookup);
}

void* stand_in(const char* name, void* real, cl_platform_id platform) {
  if (!real || is_ours(real)) return real;
  const Lookup lookup{name, real, platform};
  if (void* wrapper = wrapper_for(lookup)) return wrapper;
  if (is_harmless(name)) return real;
  // For the functions of the dispatch table, loaders answer with their own entry points, which a layer sees anyway.
  if (exported_entry(name)) return in_front_of(real, name);
  if (void* wrapper = wrap_unknown_function(lookup)) return wrapper;
  lose_track(name);
  return real;
}

void* look_up(const char* name) { return stand_in(name, driver().clGetExtensionFunctionAddress(name), nullptr); }

void* look_up_for_platform(cl_platform_id platform, const char* name) {
  return stand_in(name, driver().clGetExtensionFunctionAddressForPlatform(platform, name), platform);
}

}  // namespace

void intercept_extensions(cl_icd_dispatch& table) {
  table.clGetExtensionFunctionAddress = look_up;
  table.clGetExtensionFunctionAddressForPlatform = look_up_for_platform;
}

}  // namespace clsan::layer
