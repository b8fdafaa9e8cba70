// cl_khr_command_buffer: commands are described as they are recorded, and judged as one at each enqueue.
#include <map>

#include "layer/calls/device_copies.h"
#include "layer/calls/kernels.h"
#include "layer/command/enqueue.h"
#include "layer/driver/queries.h"
#include "layer/extensions/wrappers.h"

namespace clsan::layer {
namespace {

using model::Command;
using model::Fence;
using std::size_t;
using Handle = void*;
using SyncPoint = cl_uint;
using Properties = const cl_properties*;

struct CommandBuffer {
  std::uint32_t references = 1;
  std::vector<cl_command_queue> queues;
  std::vector<std::shared_ptr<model::Queue>> kept_alive;  // the driver holds a reference to each of `queues`
  model::Order order;
  std::map<cl_command_queue, model::Lane> lanes;
  std::map<SyncPoint, model::NodePtr> sync_points;
  std::vector<model::CommandPtr> commands;
  std::map<const model::Storage*, model::AccessLog> logs;
  std::optional<std::pair<const model::Access*, const model::Access*>> race;

  ~CommandBuffer() {
    // Completing unlinks the commands, whose chain would otherwise be destroyed by recursion.
    order.complete(model::Nodes(commands.begin(), commands.end()));
    for (const auto& queue : kept_alive) --queue->loans;
  }
};

// Under the checker's lock.
std::map<Handle, CommandBuffer>& buffers() {
  static auto* const all = new std::map<Handle, CommandBuffer>;
  return *all;
}

CommandBuffer* find_buffer(Handle handle) {
  const auto found = buffers().find(handle);
  return found == buffers().end() ? nullptr : &found->second;
}

using Create = Handle (*)(cl_uint, const cl_command_queue*, Properties, cl_int*);
Handle create(Create real, cl_uint count, const cl_command_queue* queues, Properties properties, cl_int* status) {
  Handle made = real(count, queues, properties, status);
  if (!made) return nullptr;
  const std::vector listed(queues, queues + count);
  checker().transact([&](Findings&) {
    buffers().erase(made);
    CommandBuffer& buffer = buffers()[made];
    buffer.queues = listed;
    for (cl_command_queue handle : listed) {
      const auto queue = checker().model.queues.find(handle);
      buffer.lanes[handle] = {static_cast<std::uint32_t>(buffer.lanes.size() + 1), !queue || queue->lane.in_order};
      if (queue) ++buffer.kept_alive.emplace_back(queue)->loans;
    }
  });
  return made;
}

cl_int retain(cl_int (*real)(Handle), Handle handle) {
  checker().transact([&](Findings&) {
    if (CommandBuffer* buffer = find_buffer(handle)) ++buffer->references;
  });
  return real(handle);
}

cl_int release(cl_int (*real)(Handle), Handle handle) {
  checker().transact([&](Findings&) {
    if (CommandBuffer* buffer = find_buffer(handle); buffer && --buffer->references == 0) buffers().erase(handle);
  });
  return real(handle);
}

struct Recording {
  cl_command_queue queue;
  std::vector<SyncPoint> after;
  std::optional<SyncPoint> point;
  Fence fence = Fence::none;
};

void add_command(CommandBuffer& buffer, const Recording& recording, const model::CommandPtr& command) {
  model::Nodes waits;
  for (const SyncPoint point : recording.after) waits.push_back(buffer.sync_points[point]);
  model::Lane& lane = buffer.lanes[recording.queue ? recording.queue : buffer.queues[0]];
  buffer.order.place(*command, lane, recording.fence, waits);
  buffer.order.add(command, lane);
  buffer.commands.push_back(command);
  if (recording.point) buffer.sync_points[*recording.point] = command;
  for (model::Access& access : command->accesses) {
    access.command = command.get();
    model::AccessLog& log = buffer.logs[access.object->storage.get()];
    if (const model::Access* other = buffer.race ? nullptr : log.find_race(access)) buffer.race = {other, &access};
    log.record(access);
  }
}

template <class Describe>
void record(Handle handle, cl_command_queue queue, cl_uint count, const SyncPoint* after, const SyncPoint* point,
            Command::Kind kind, Fence fence, Describe describe) {
  const Recording recording{queue, {after, after + count}, point ? std::optional(*point) : std::nullopt, fence};
  const auto command = std::make_shared<Command>();
  command->kind = kind;
  command->origin = this_origin();
  checker().transact([&](Findings& out) {
    Request request(*command, out);
    describe(request);
    if (CommandBuffer* buffer = find_buffer(handle)) add_command(*buffer, recording, command);
  });
}

auto describe_barrier() {
  return [](Request&) {};
}

auto describe_kernel(cl_kernel kernel, cl_uint, const size_t*, const size_t*, const size_t*) {
  return [=](Request& request) { describe_recorded_launch(request, kernel); };
}

auto describe_svm_fill(void* pointer, const void*, size_t, size_t size) {
  return [=](Request& request) {
    if (!request.svm(pointer, size, Use::write)) request.command.undescribed.push_back(Range::of(pointer, size));
  };
}

// `Extra` is the properties argument, which revision 0.9.5 added to the commands that lacked it.
template <auto description, class... Extra>
struct Recorder;

template <class Describe, class... Args, Describe (*description)(Args...), class... Extra>
struct Recorder<description, Extra...> {
  using Real = cl_int (*)(Handle, cl_command_queue, Extra..., Args..., cl_uint, const SyncPoint*, SyncPoint*, void*);

  static cl_int intercept(Real real, Handle buffer, cl_command_queue queue, Extra... extra, Args... args, cl_uint count,
                          const SyncPoint* after, SyncPoint* point, void* mutable_handle) {
    constexpr bool kIsBarrier = sizeof...(Args) == 0;
    constexpr bool kIsKernel = (std::is_same_v<Args, cl_kernel> || ...);
    const Fence fence = !kIsBarrier ? Fence::none : count == 0 ? Fence::full_barrier : Fence::barrier;
    const cl_int result = real(buffer, queue, extra..., args..., count, after, point, mutable_handle);
    if (result != CL_SUCCESS) return result;
    record(buffer, queue, count, after, point, kIsKernel ? Command::Kind::kernel : Command::Kind::other, fence,
           description(args...));
    return result;
  }
};

void describe_whole(Request& request, const CommandBuffer& buffer) {
  for (const model::CommandPtr& command : buffer.commands) {
    std::ranges::copy(command->undescribed, std::back_inserter(request.command.undescribed));
    for (const model::Access& access : command->accesses) {
      // Copies and fills keep their objects alive; a kernel's arguments are the program's to keep.
      if (command->kind == Command::Kind::kernel)
        rules::check_handle(*access.object, access.object->name, request.command.origin, request.out);
      request.command.accesses.emplace_back(access).logged = false;
    }
  }
  if (buffer.race)
    rules::report_recorded_race(*buffer.race->first, *buffer.race->second, request.command.origin, request.out);
}

using Submit = cl_int (*)(cl_uint, cl_command_queue*, Handle, cl_uint, const cl_event*, cl_event*);
cl_int submit(Submit real, cl_uint queue_count, cl_command_queue* queues, Handle handle, cl_uint count,
              const cl_event* waits, cl_event* done) {
  std::vector<cl_command_queue> targets(queues, queues + (queues ? queue_count : 0));
  checker().transact([&](Findings&) {
    if (const CommandBuffer* buffer = find_buffer(handle); buffer && targets.empty()) targets = buffer->queues;
  });
  if (targets.size() > 1) lose_track("clEnqueueCommandBufferKHR on several queues");
  if (targets.empty()) return real(queue_count, queues, handle, count, waits, done);
  return Enqueue(targets[0], {count, waits, done}, Command::Kind::kernel)
      .run(
          [&](Request& request) {
            if (const CommandBuffer* buffer = find_buffer(handle)) describe_whole(request, *buffer);
          },
          [&](Events e) { return real(queue_count, queues, handle, e.count, e.waits, e.done); });
}

// Empty if no device says, or they disagree.
std::optional<bool> takes_properties(cl_platform_id platform) {
  cl_platform_id platforms[16]{platform};
  cl_uint platform_count = 1;
  if (!platform) driver().clGetPlatformIDs(std::size(platforms), platforms, &platform_count);
  std::optional<bool> answer;
  for (cl_platform_id each : std::span(platforms, std::min<size_t>(platform_count, std::size(platforms)))) {
    cl_device_id devices[16]{};
    driver().clGetDeviceIDs(each, CL_DEVICE_TYPE_ALL, std::size(devices), devices, nullptr);
    for (cl_device_id device : devices) {
      size_t size = 0;
      if (device) driver().clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, nullptr, &size);
      std::vector<cl_name_version> extensions(size / sizeof(cl_name_version));
      if (size != 0)
        driver().clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, extensions.data(), nullptr);
      for (const cl_name_version& extension : extensions) {
        if (std::string_view(extension.name) != "cl_khr_command_buffer") continue;
        const bool takes = extension.version >= CL_MAKE_VERSION(0, 9, 5);
        if (answer && answer != takes) return std::nullopt;
        answer = takes;
      }
    }
  }
  return answer;
}

template <auto description>
void* wrap_recorder(const Lookup& lookup) {
  const std::optional<bool> with_properties = takes_properties(lookup.platform);
  if (!with_properties) return nullptr;
  return *with_properties ? wrap<Recorder<description, Properties>::intercept, 2>(lookup)
                          : wrap<Recorder<description>::intercept, 2>(lookup);
}

}  // namespace

void* wrap_command_buffer_function(const Lookup& lookup) {
  const std::string_view name = lookup.name;
  if (name == "clCreateCommandBufferKHR") return wrap<create>(lookup);
  if (name == "clRetainCommandBufferKHR") return wrap<retain>(lookup);
  if (name == "clReleaseCommandBufferKHR") return wrap<release>(lookup);
  if (name == "clEnqueueCommandBufferKHR") return wrap<submit>(lookup);
  if (name == "clCommandNDRangeKernelKHR") return wrap<Recorder<describe_kernel, Properties>::intercept>(lookup);
  if (name == "clCommandBarrierWithWaitListKHR") return wrap_recorder<describe_barrier>(lookup);
  if (name == "clCommandCopyBufferKHR") return wrap_recorder<describe::copy_buffer>(lookup);
  if (name == "clCommandCopyBufferRectKHR") return wrap_recorder<describe::copy_rect>(lookup);
  if (name == "clCommandCopyBufferToImageKHR") return wrap_recorder<describe::copy_buffer_to_image>(lookup);
  if (name == "clCommandCopyImageKHR") return wrap_recorder<describe::copy_image>(lookup);
  if (name == "clCommandCopyImageToBufferKHR") return wrap_recorder<describe::copy_image_to_buffer>(lookup);
  if (name == "clCommandFillBufferKHR") return wrap_recorder<describe::fill_buffer>(lookup);
  if (name == "clCommandFillImageKHR") return wrap_recorder<describe::fill_image>(lookup);
  if (name == "clCommandSVMMemFillKHR") return wrap_recorder<describe_svm_fill>(lookup);
  return nullptr;
}

}  // namespace clsan::layer
