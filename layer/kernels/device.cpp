#include "layer/kernels/device.h"

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"
#include "layer/driver/vendors.h"
#include "layer/kernels/unchecked.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kRoomForMacros = 1 << 18;
constexpr std::size_t kLongestShownError = 200;
constexpr std::size_t kMaxSites = 1500;
// llvmpipe inlines every check, and its time grows with the square of their number.
constexpr std::size_t kMaxInlinedSites = 120;

// Each name comes in brackets, so that its value may have commas. OpenCL C has no variadic macros.
constexpr const char* kMacroKernel = R"(#define CLSAN_QUOTED(x) #x
#define CLSAN_VALUE(x) CLSAN_QUOTED(x)
__constant char clsan_values[] = ""
{};
__kernel void clsan_macros(__global char* out) {{
  for (uint at = 0; at < sizeof clsan_values && at < {}; ++at) out[at] = clsan_values[at];
}}
)";

std::string identity_of(cl_device_id device) {
  std::string text;
  for (const cl_device_info name :
       {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS})
    text += query_text(driver().clGetDeviceInfo, device, name) + '\n';
  return text;
}

// NVIDIA's devices have them, whatever they say. Before OpenCL 3.0, a compiler that takes them supports them.
bool supports_generic_pointers(cl_device_id device) {
  return is_nvidia(device) ||
         query<cl_bool>(driver().clGetDeviceInfo, device, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) != CL_FALSE;
}

std::string first_error(const std::string& log) {
  const std::size_t start = std::min(log.find("error"), log.size());
  return log.substr(start, std::min(log.find('\n', start) - start, kLongestShownError));
}

}  // namespace

std::shared_ptr<Device> Device::of(cl_context context, cl_device_id handle) {
  static auto* const all = new std::map<std::pair<cl_context, cl_device_id>, std::weak_ptr<Device>>;
  const auto made = std::make_shared<Device>(context, handle);
  const Checker::Lock lock(checker());
  std::erase_if(*all, [](const auto& entry) { return entry.second.expired(); });
  const std::shared_ptr<Device> known = all->try_emplace({context, handle}, made).first->second.lock();
  return known ? known : made;
}

Device::Device(cl_context context, cl_device_id handle)
    : context(context),
      handle(handle),
      identity(identity_of(handle)),
      address_bits(query<cl_uint>(driver().clGetDeviceInfo, handle, CL_DEVICE_ADDRESS_BITS).value_or(0)),
      local_memory(query<cl_ulong>(driver().clGetDeviceInfo, handle, CL_DEVICE_LOCAL_MEM_SIZE).value_or(0)),
      max_sites(identity.starts_with("llvmpipe") ? kMaxInlinedSites : kMaxSites),
      has_generic_pointers(supports_generic_pointers(handle)) {}

cl_command_queue Device::queue() {
  const std::lock_guard lock(mutex_);
  if (!queue_) queue_ = own(driver().clCreateCommandQueue(context, handle, 0, nullptr));
  if (!queue_) throw Unchecked("the driver gives clsan no queue");
  return queue_.get();
}

Owned<cl_mem> Device::buffer(std::size_t size, const void* contents) const {
  return own(driver().clCreateBuffer(context, CL_MEM_READ_WRITE | (contents ? CL_MEM_COPY_HOST_PTR : 0), size,
                                     const_cast<void*>(contents), nullptr));
}

Owned<cl_program> Device::build(const std::vector<std::string>& sources, const std::vector<std::string>& options,
                                const std::string& link_options) const {
  std::vector<Owned<cl_program>> units;
  std::vector<cl_program> handles;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const char* text = sources[index].c_str();
    const char* flags = options[index].c_str();
    cl_int status = CL_SUCCESS;
    cl_program unit =
        units.emplace_back(own(driver().clCreateProgramWithSource(context, 1, &text, nullptr, &status))).get();
    if (unit && sources.size() == 1) status = driver().clBuildProgram(unit, 1, &handle, flags, nullptr, nullptr);
    if (unit && sources.size() > 1)
      status = driver().clCompileProgram(unit, 1, &handle, flags, 0, nullptr, nullptr, nullptr, nullptr);
    if (status != CL_SUCCESS) {
      const std::string log =
          unit ? query_text(driver().clGetProgramBuildInfo, unit, handle, CL_PROGRAM_BUILD_LOG) : "";
      throw Unchecked(fmt::format("the driver does not build its twin ({}) {}", status, first_error(log)));
    }
    handles.push_back(unit);
  }
  if (units.size() == 1) return units[0];
  cl_int status = CL_SUCCESS;
  Owned<cl_program> linked = own(driver().clLinkProgram(context, 1, &handle, link_options.c_str(), handles.size(),
                                                        handles.data(), nullptr, nullptr, &status));
  if (status != CL_SUCCESS) throw Unchecked(fmt::format("the driver does not link its twin ({})", status));
  return linked;
}

Owned<cl_program> Device::load(const std::string& binary, const std::string& options) const {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program =
      own(driver().clCreateProgramWithBinary(context, 1, &handle, &size, &bytes, nullptr, nullptr));
  const bool built =
      program && driver().clBuildProgram(program.get(), 1, &handle, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
  return built ? program : nullptr;
}

std::string Device::binary_of(cl_program program) const {
  const std::vector<cl_device_id> devices = devices_of(program);
  const auto index = static_cast<std::size_t>(std::ranges::find(devices, handle) - devices.begin());
  std::vector<std::size_t> sizes(devices.size());
  const auto get = [&](cl_program_info name, auto& values) {
    return driver().clGetProgramInfo(program, name, values.size() * sizeof values[0], values.data(), nullptr) ==
           CL_SUCCESS;
  };
  if (index == devices.size() || !get(CL_PROGRAM_BINARY_SIZES, sizes)) return "";
  // Not every driver takes null for a binary that is not wanted.
  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> places;
  for (std::size_t each = 0; each < sizes.size(); ++each)
    places.push_back(binaries[each].assign(sizes[each], '\0').data());
  return get(CL_PROGRAM_BINARIES, places) ? std::move(binaries[index]) : "";
}

// A line for each name: its value in brackets, or nothing.
std::string Device::run_macro_kernel(const std::vector<std::string>& names, const std::string& options) {
  std::string values;
  for (const std::string& name : names)
    values += fmt::format("#ifdef {0}\nCLSAN_VALUE(({0}))\n#endif\n\"\\n\"\n", name);
  const auto program = build({fmt::format(kMacroKernel, values, kRoomForMacros - 1)}, {options}, "");
  std::string text(kRoomForMacros, '\0');
  const auto kernel = own(driver().clCreateKernel(program.get(), "clsan_macros", nullptr));
  const auto out = buffer(text.size(), text.data());
  cl_mem memory = out.get();
  const std::size_t one = 1;
  const auto read = [&](cl_bool blocking, cl_event* done) {
    return driver().clEnqueueReadBuffer(queue(), memory, blocking, 0, text.size(), text.data(), 0, nullptr, done);
  };
  if (!kernel || !out || driver().clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &memory) != CL_SUCCESS ||
      driver().clEnqueueNDRangeKernel(queue(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr) !=
          CL_SUCCESS ||
      PrivateEvent::run_to_end(read) != CL_SUCCESS)
    return "";
  text.resize(text.find('\0'));
  return text;
}

std::vector<std::optional<std::string>> Device::macros(const std::vector<std::string>& names,
                                                       const std::string& options) {
  std::unique_lock lock(mutex_);
  std::vector<std::string> unknown = names;
  std::erase_if(unknown, [&](const std::string& name) { return macros_.contains({options, name}); });
  if (!unknown.empty()) {
    lock.unlock();
    const std::string text = run_macro_kernel(unknown, options);
    if (std::ranges::count(text, '\n') != std::ssize(unknown)) throw Unchecked("the driver does not tell its macros");
    lock.lock();
    std::string_view rest = text;
    for (const std::string& name : unknown) {
      const std::size_t end = rest.find('\n');
      macros_[{options, name}] = end < 2 ? std::nullopt : std::optional<std::string>(rest.substr(1, end - 2));
      rest.remove_prefix(end + 1);
    }
  }
  std::vector<std::optional<std::string>> values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(macros_[{options, name}]);
  return values;
}

std::vector<cl_device_id> devices_of(cl_program program) {
  std::vector<cl_device_id> devices(
      query<cl_uint>(driver().clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES).value_or(0));
  const std::size_t size = devices.size() * sizeof(cl_device_id);
  if (driver().clGetProgramInfo(program, CL_PROGRAM_DEVICES, size, devices.data(), nullptr) != CL_SUCCESS)
    devices.clear();
  return devices;
}

}  // namespace clsan::layer
