#include "layer/kernels/program_builds.h"

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"
#include "layer/kernels/launch.h"

namespace clsan::layer {
namespace {

std::unordered_map<cl_program, std::shared_ptr<const Builds>>& all_builds() {
  static auto* const all = new std::unordered_map<cl_program, std::shared_ptr<const Builds>>;
  return *all;
}

std::shared_ptr<const Builds> locked_builds_of(cl_program program) {
  const Checker::Lock lock(checker());
  return builds_of(program);
}

void set_builds(cl_program program, std::shared_ptr<const Builds> builds) {
  checker().transact([&](Findings&) { all_builds()[program] = std::move(builds); });
}

std::shared_ptr<Device> device_of(cl_program program, cl_device_id device) {
  return Device::of(query<cl_context>(driver().clGetProgramInfo, program, CL_PROGRAM_CONTEXT).value_or(nullptr),
                    device);
}

}  // namespace

std::shared_ptr<const Builds> builds_of(cl_program program) {
  const auto found = all_builds().find(program);
  return found == all_builds().end() ? nullptr : found->second;
}

void forget_builds(cl_program program) { all_builds().erase(program); }

Compilation::Compilation(cl_program program, const std::shared_ptr<const std::string>& source,
                         std::span<const cl_device_id> devices, const char* options, const Headers& headers)
    : program_(program) {
  if (!checker().options().kernels || !source) return;
  for (cl_device_id device : devices_of(program)) {
    if (devices.empty() || std::ranges::count(devices, device) > 0)
      made_[device] = Build::of_source(device_of(program, device), source, headers, options ? options : "");
  }
  may_read_files_ = source->find("include") != std::string::npos;
  before_ = locked_builds_of(program);
  auto builds = std::make_shared<Builds>(made_);
  if (before_) builds->insert(before_->begin(), before_->end());
  set_builds(program, builds);
}

cl_int Compilation::ended(cl_int status) const {
  if (made_.empty()) return status;
  const KeepErrno keep;
  if (status != CL_SUCCESS) set_builds(program_, before_);
  if (status != CL_SUCCESS || !may_read_files_ || !may_run_own_kernels()) return status;
  for (const auto& [device, build] : made_) without_exceptions([&, &build = build] { build->read_sources(); });
  return status;
}

void note_link(cl_program program, std::span<const cl_program> inputs, const char* options) {
  if (!checker().options().kernels) return;
  auto builds = std::make_shared<Builds>();
  for (cl_device_id device : devices_of(program)) {
    std::vector<BuildPtr> parts;
    for (cl_program input : inputs) {
      const std::shared_ptr<const Builds> part = locked_builds_of(input);
      parts.push_back(part ? build_for(*part, device) : nullptr);
    }
    (*builds)[device] = Build::of_link(device_of(program, device), std::move(parts), options ? options : "");
  }
  set_builds(program, builds);
}

void note_binaries(cl_program program, std::span<const cl_device_id> devices, const std::size_t* sizes,
                   const unsigned char** binaries) {
  if (!checker().options().kernels) return;
  auto builds = std::make_shared<Builds>();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    (*builds)[devices[index]] = Build::of_binary(device_of(program, devices[index]),
                                                 {reinterpret_cast<const char*>(binaries[index]), sizes[index]});
  }
  set_builds(program, builds);
}

void remember_binaries(cl_program program, const void* answer, std::size_t size) {
  const std::shared_ptr<const Builds> builds = checker().options().kernels ? locked_builds_of(program) : nullptr;
  if (!builds || !may_run_own_kernels()) return;
  const KeepErrno keep;
  const std::vector<cl_device_id> devices = devices_of(program);
  std::vector<std::size_t> sizes(devices.size());
  driver().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof sizes[0], sizes.data(), nullptr);
  for (std::size_t index = 0; index < std::min(devices.size(), size / sizeof(char*)); ++index) {
    const auto* binary = answer_in<const char*>(static_cast<const char*>(answer) + index * sizeof(char*));
    const BuildPtr build = build_for(*builds, devices[index]);
    if (binary && sizes[index] > 0 && build) build->remember_binary({binary, sizes[index]});
  }
}

}  // namespace clsan::layer
