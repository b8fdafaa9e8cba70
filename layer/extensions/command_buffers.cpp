// cl_khr_command_buffer and the extensions on top of it: commands are described as they are recorded, and judged at
// each enqueue.
#include "layer/extensions/command_buffers.h"

#include "layer/calls/device_copies.h"
#include "layer/calls/kernels.h"
#include "layer/calls/svm.h"
#include "layer/driver/queries.h"
#include "layer/extensions/recording.h"
#include "layer/extensions/wrappers.h"

namespace clsan::layer {
namespace {

using model::Command;
using model::Fence;
using std::size_t;
using Handle = void*;
using SyncPoint = Recording::SyncPoint;
using Properties = const cl_properties*;
using Queues = std::vector<cl_command_queue>;

struct CommandBuffer {
  std::uint32_t references = 1;
  Queues queues;
  std::vector<std::shared_ptr<model::Queue>> kept_alive;  // the driver holds a reference to each of `queues`
  Recording recording;

  ~CommandBuffer() {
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

CommandBuffer& add_buffer(Handle handle, const Queues& queues, Recording recording) {
  buffers().erase(handle);
  CommandBuffer& buffer = buffers()[handle];
  buffer.queues = queues;
  buffer.recording = std::move(recording);
  buffer.recording.in_order.clear();
  for (cl_command_queue each : queues) {
    const auto queue = checker().model.queues.find(each);
    buffer.recording.in_order.push_back(!queue || queue->lane.in_order);
    if (queue) ++buffer.kept_alive.emplace_back(queue)->loans;
  }
  return buffer;
}

using Create = Handle (*)(cl_uint, const cl_command_queue*, Properties, cl_int*);
Handle create(Create real, cl_uint count, const cl_command_queue* queues, Properties properties, cl_int* status) {
  Handle made = real(count, queues, properties, status);
  if (!made) return nullptr;
  const Queues listed(queues, queues + count);
  checker().transact([&](Findings&) { add_buffer(made, listed, {}); });
  return made;
}

using Remap = Handle (*)(Handle, cl_bool, cl_uint, const cl_command_queue*, cl_uint, const Handle*, Handle*, cl_int*);
Handle remap(Remap real, Handle handle, cl_bool automatic, cl_uint count, const cl_command_queue* queues,
             cl_uint handle_count, const Handle* handles, Handle* new_handles, cl_int* status) {
  const std::vector old_handles(handles, handles + (handles ? handle_count : 0));
  Handle made = real(handle, automatic, count, queues, handle_count, handles, new_handles, status);
  if (!made) return nullptr;
  const Queues listed(queues, queues + count);
  std::map<const void*, const void*> renamed;
  for (size_t index = 0; index < old_handles.size(); ++index) renamed[old_handles[index]] = new_handles[index];
  checker().transact([&](Findings&) {
    const CommandBuffer* original = find_buffer(handle);
    Recording& recording = add_buffer(made, listed, original ? original->recording : Recording()).recording;
    // The driver has then chosen each command's queue, and kept their order by its own means.
    recording.has_unknown_steps |= !original || (automatic && (count > 1 || !recording.in_order[0]));
    recording.change_all([&](Recording::Step& step) {
      if (step.queue >= count) step.queue = 0;
      step.mutable_handle = renamed[step.mutable_handle];
    });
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

// `describe(Request&, Step&)` or `describe(Request&)`.
template <class Describe>
void record(Handle handle, cl_command_queue queue, Recording::Step step, Describe describe) {
  step.description = std::make_shared<Command>();
  step.description->origin = this_origin();
  checker().transact([&](Findings& out) {
    CommandBuffer* buffer = find_buffer(handle);
    if (!buffer) return;
    Request request(*step.description, out);
    if constexpr (std::is_invocable_v<Describe, Request&>)
      describe(request);
    else
      describe(request, step);
    const auto place = std::ranges::find(buffer->queues, queue);
    step.queue = place == buffer->queues.end() ? 0 : place - buffer->queues.begin();
    buffer->recording.add(std::move(step));
  });
}

auto describe_barrier() {
  return [](Request&) {};
}

void describe_recorded_launch(Request& request, const Kernel& kernel) {
  describe_launch(request, kernel, {});
  // No twin takes its place, so --kernels would not settle a guess.
  request.command.origin.is_launch = false;
}

auto describe_kernel(cl_kernel handle, cl_uint, const size_t*, const size_t*, const size_t*) {
  return [=](Request& request, Recording::Step& step) {
    const Kernel* kernel = find_kernel(handle);
    if (!kernel) return;
    describe_recorded_launch(request, *kernel);
    step.kernel.emplace(*kernel).setters = std::make_shared<Setters>(kernel->arguments.size());
    if (checker().options().kernels) checker().launches.unchecked(kernel->name(), "it is recorded in a command buffer");
  };
}

auto describe_fill(void* pointer, const void* pattern, size_t pattern_size, size_t size) {
  return [=](Request& request) { describe_svm_fill(request, pointer, pattern, pattern_size, size); };
}

// The driver keeps the addresses, so plain memory can only be pinned.
auto describe_copy(void* to, const void* from, size_t size) {
  return [=](Request& request) {
    if (!request.svm(from, size, Use::read)) request.command.undescribed.push_back(Range::of(from, size));
    if (!request.svm(to, size, Use::write)) request.command.undescribed.push_back(Range::of(to, size));
  };
}

// `Extra` is the properties argument, which revision 0.9.5 added to the commands that lacked it.
template <auto description, class... Extra>
struct Recorder;

template <class Describe, class... Args, Describe (*description)(Args...), class... Extra>
struct Recorder<description, Extra...> {
  using Real = cl_int (*)(Handle, cl_command_queue, Extra..., Args..., cl_uint, const SyncPoint*, SyncPoint*, Handle*);

  static cl_int intercept(Real real, Handle buffer, cl_command_queue queue, Extra... extra, Args... args, cl_uint count,
                          const SyncPoint* after, SyncPoint* point, Handle* mutable_handle) {
    constexpr bool kIsBarrier = sizeof...(Args) == 0;
    // The new sync point may be stored over one of the list.
    Recording::Step step{.after = {after, after + (after ? count : 0)}};
    const cl_int result = real(buffer, queue, extra..., args..., count, after, point, mutable_handle);
    if (result != CL_SUCCESS) return result;
    if (point) step.point = *point;
    if (kIsBarrier) step.fence = count == 0 ? Fence::full_barrier : Fence::barrier;
    if (mutable_handle) step.mutable_handle = *mutable_handle;
    record(buffer, queue, std::move(step), description(args...));
    return result;
  }
};

// cl_mutable_dispatch_config_khr, which the headers declare in only one revision.
struct Update {
  struct Value {
    cl_uint key;
    size_t size;
    const void* bytes;
  };

  Handle command;
  cl_uint argument_count, svm_argument_count, exec_info_count, dimensions;
  const Value *arguments, *svm_arguments, *exec_infos;
  const size_t *offset, *global, *local;
};

void apply(Handle handle, const Update& update) {
  using Copies = std::vector<std::pair<cl_uint, std::string>>;
  const auto copy = [](std::span<const Update::Value> values) {
    Copies copies;
    for (const auto& [key, size, bytes] : values)
      copies.emplace_back(key, bytes ? std::string(static_cast<const char*>(bytes), size) : "");
    return copies;
  };
  const Copies arguments = copy({update.arguments, update.argument_count});
  const Copies exec_infos = copy({update.exec_infos, update.exec_info_count});
  const std::vector pointers(update.svm_arguments, update.svm_arguments + update.svm_argument_count);
  const model::Origin& origin = this_origin();
  checker().transact([&, command = update.command](Findings&) {
    CommandBuffer* buffer = find_buffer(handle);
    Recording::Step* step = buffer ? buffer->recording.find(command) : nullptr;
    if (!step || !step->kernel) return note_unknown_recording(handle);
    for (const auto& [index, value] : arguments) change_argument(*step->kernel, index, value);
    for (const Update::Value& pointer : pointers) change_svm_argument(*step->kernel, pointer.key, pointer.bytes);
    for (const auto& [name, value] : exec_infos) change_exec_info(*step->kernel, name, value);
    step->description = std::make_shared<Command>();
    step->description->origin = origin;
    // Not reported: a later update may replace an argument that is stale now.
    Findings ignored;
    Request request(*step->description, ignored);
    describe_recorded_launch(request, *step->kernel);
  });
}

using UpdateFromArray = cl_int (*)(Handle, cl_uint, const cl_uint*, const Update* const*);
cl_int update_from_array(UpdateFromArray real, Handle handle, cl_uint count, const cl_uint* types,
                         const Update* const* updates) {
  constexpr cl_uint kDispatch = 0;
  const cl_int result = real(handle, count, types, updates);
  for (cl_uint index = 0; result == CL_SUCCESS && index < count; ++index)
    apply(handle, types[index] == kDispatch ? *updates[index] : Update{});
  return result;
}

// Before revision 0.9.2.
struct UpdateList {
  struct Entry {
    cl_uint type;
    const void* next;
    Update update;
  };

  cl_uint type;
  const void* next;
  cl_uint count;
  const Entry* entries;
};

cl_int update_from_list(cl_int (*real)(Handle, const UpdateList*), Handle handle, const UpdateList* list) {
  const cl_int result = real(handle, list);
  for (cl_uint index = 0; result == CL_SUCCESS && index < list->count; ++index)
    apply(handle, list->entries[index].update);
  return result;
}

// On one queue, the steps are one command.
void describe_whole(Request& request, Recording& recording) {
  for (const Recording::Step& step : recording.steps()) describe_step(request, step);
  if (const auto& race = recording.analysis().race)
    rules::report_recorded_race(race->first, race->second, request.command.origin, request.out);
}

// On several queues, a wait for one queue completes only some steps, so each is a command of its own. They enter the
// model before the driver has the call, which then takes their holds along.
class Parts {
 public:
  Parts(Handle handle, const Queues& queues, Events events) : events_{events.count, events.waits, nullptr} {
    Recording recording;
    checker().transact([&](Findings&) {
      CommandBuffer* buffer = find_buffer(handle);
      if (!buffer) return;
      buffer->recording.analysis();
      recording = buffer->recording;
    });
    for (size_t index = 0; index < recording.steps().size(); ++index) {
      const Recording::Step& step = recording.steps()[index];
      add(queues[step.queue % queues.size()], step, recording.analysis().predecessors[index],
          recording.has_unknown_steps);
    }
    checker().transact([&](Findings&) { recording = {}; });
  }
  Parts(const Parts&) = delete;
  ~Parts() {
    for (cl_event hold : holds_) driver().clReleaseEvent(hold);
  }

  const model::Nodes& commands() const { return commands_; }

  std::vector<cl_event> with_holds(Events events) const {
    std::vector<cl_event> all(events.waits, events.waits + (events.waits ? events.count : 0));
    all.insert(all.end(), holds_.begin(), holds_.end());
    return all;
  }

 private:
  void add(cl_command_queue queue, const Recording::Step& step, const std::vector<size_t>& after, bool is_uncertain) {
    Enqueue enqueue(queue, events_, Command::Kind::kernel);
    enqueue.run(
        [&](Request& request) {
          describe_step(request, step);
          // Another thread's wait could end it before the driver has it.
          for (const model::Access& access : request.command.accesses)
            access.object->storage->has_uncounted_changes = true;
          if (is_uncertain) request.command.mark_uncertain();
          for (const size_t index : after) enqueue.also_after(commands_[index]);
        },
        [&](Events e) {
          for (cl_uint index = events_.count; index < e.count; ++index)
            driver().clRetainEvent(holds_.emplace_back(e.waits[index]));
          return CL_SUCCESS;
        },
        // The steps wait for each other without a flush of the program's.
        [&](Findings&) { enqueue.command()->queue->flushed_through = enqueue.command()->id(); });
    commands_.push_back(enqueue.command());
  }

  Events events_;
  model::Nodes commands_;
  std::vector<cl_event> holds_;
};

using Submit = cl_int (*)(cl_uint, cl_command_queue*, Handle, cl_uint, const cl_event*, cl_event*);
cl_int submit(Submit real, cl_uint queue_count, cl_command_queue* queues, Handle handle, cl_uint count,
              const cl_event* waits, cl_event* done) {
  Queues targets(queues, queues + (queues ? queue_count : 0));
  checker().transact([&](Findings&) {
    if (const CommandBuffer* buffer = find_buffer(handle); buffer && targets.empty()) targets = buffer->queues;
  });
  if (targets.empty()) return real(queue_count, queues, handle, count, waits, done);

  std::optional<Parts> parts;
  if (targets.size() > 1) parts.emplace(handle, targets, Events{count, waits, done});
  // The event is that of the first queue, and follows all steps.
  Enqueue enqueue(targets[0], {count, waits, done}, Command::Kind::kernel);
  const cl_int result = enqueue.run(
      [&](Request& request) {
        CommandBuffer* buffer = find_buffer(handle);
        if (buffer && !parts) describe_whole(request, buffer->recording);
        if (parts) std::ranges::for_each(parts->commands(), [&](const auto& part) { enqueue.also_after(part); });
        if (buffer && !buffer->recording.has_unknown_steps) return;
        request.command.mark_uncertain();
        request.command.may_reach_any_memory();
      },
      [&](Events e) {
        const std::vector<cl_event> all = parts ? parts->with_holds(e) : std::vector<cl_event>();
        if (all.size() > e.count) e = {static_cast<cl_uint>(all.size()), all.data(), e.done};
        return real(queue_count, queues, handle, e.count, e.waits, e.done);
      });
  if (parts && result != CL_SUCCESS)
    checker().transact([&](Findings&) { checker().excuse({parts->commands().begin(), parts->commands().end()}); });
  return result;
}

// Whether the extension has this revision or a later one. Empty if no device says, or they disagree.
std::optional<bool> has_revision(cl_platform_id platform, std::string_view name, cl_version revision) {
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
        if (extension.name != name) continue;
        const bool has_it = extension.version >= revision;
        if (answer && answer != has_it) return std::nullopt;
        answer = has_it;
      }
    }
  }
  return answer;
}

template <auto description>
void* wrap_recorder(const Lookup& lookup) {
  const std::optional<bool> with_properties =
      has_revision(lookup.platform, "cl_khr_command_buffer", CL_MAKE_VERSION(0, 9, 5));
  if (!with_properties) return nullptr;
  return *with_properties ? wrap<Recorder<description, Properties>::intercept, 2>(lookup)
                          : wrap<Recorder<description>::intercept, 2>(lookup);
}

void* wrap_update(const Lookup& lookup) {
  const std::optional<bool> takes_array =
      has_revision(lookup.platform, "cl_khr_command_buffer_mutable_dispatch", CL_MAKE_VERSION(0, 9, 2));
  if (!takes_array) return nullptr;
  return *takes_array ? wrap<update_from_array>(lookup) : wrap<update_from_list>(lookup);
}

}  // namespace

void note_unknown_recording(void* handle) {
  CommandBuffer* buffer = find_buffer(handle);
  if (!buffer) return;
  buffer->recording.has_unknown_steps = true;
  // It may have replaced a kernel's arguments.
  buffer->recording.change_all([](Recording::Step& step) {
    if (!step.kernel) return;
    for (const model::Access& access : step.description->accesses) {
      access.object->storage->definedness.stop_following();
      access.object->storage->has_uncounted_changes = true;
    }
    step.description = std::make_shared<Command>();
    step.kernel.reset();
  });
}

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
  if (name == "clCommandSVMMemFillKHR") return wrap_recorder<describe_fill>(lookup);
  if (name == "clCommandSVMMemcpyKHR") return wrap_recorder<describe_copy>(lookup);
  if (name == "clUpdateMutableCommandsKHR") return wrap_update(lookup);
  if (name == "clRemapCommandBufferKHR") return wrap<remap>(lookup);
  return nullptr;
}

}  // namespace clsan::layer
