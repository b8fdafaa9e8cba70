#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "layer/driver/owned.h"

namespace clsan::layer {

// One device of one context, as twins use it. It lives as long as a program for it does.
// All of this calls the driver, and throws Unchecked if that refuses.
class Device {
 public:
  static std::shared_ptr<Device> of(cl_context context, cl_device_id handle);
  Device(cl_context context, cl_device_id handle);

  // clsan's own, so that nothing on it waits for a command of the program's.
  cl_command_queue queue();

  // Null if there is no memory.
  Owned<cl_mem> buffer(std::size_t size, const void* contents = nullptr) const;

  // Several sources are compiled each with its own options, and linked.
  Owned<cl_program> build(const std::vector<std::string>& sources, const std::vector<std::string>& options,
                          const std::string& link_options) const;
  // Null if the driver does not take it.
  Owned<cl_program> load(const std::string& binary, const std::string& options) const;
  // Empty if the driver gives none.
  std::string binary_of(cl_program program) const;

  // The values that the driver's compiler gives these macros. It alone knows, so a kernel is run that tells.
  std::vector<std::optional<std::string>> macros(const std::vector<std::string>& names, const std::string& options);

  cl_context const context;
  cl_device_id const handle;
  const std::string identity;  // equal where the compilers are
  const unsigned address_bits;
  const std::uint64_t local_memory;
  const std::size_t max_sites;  // of a twin that it compiles in about a minute
  const bool has_generic_pointers;

 private:
  std::string run_macro_kernel(const std::vector<std::string>& names, const std::string& options);

  std::mutex mutex_;
  Owned<cl_command_queue> queue_;
  std::map<std::pair<std::string, std::string>, std::optional<std::string>> macros_;  // by options and name
};

// In the order of the program's binaries.
std::vector<cl_device_id> devices_of(cl_program program);

}  // namespace clsan::layer
