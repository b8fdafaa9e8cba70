// Command buffers on several queues, with updates, and with copies of SVM, from revision 0.9.5 on.
#include <initializer_list>

#include "support/dispatch_update.h"
#include "support/extensions.h"
#include "support/scenario.h"

namespace {

constexpr void* kNone = nullptr;
constexpr const char* kMultiDevice = "cl_khr_command_buffer_multi_device";

class Commands {
 public:
  Commands(const Device& device, std::initializer_list<cl_command_queue> queues) : cl(device) {
    require_extension(cl, "cl_khr_command_buffer_mutable_dispatch");
    if (queues.size() > 1) require_extension(cl, kMultiDevice);
    const cl_properties is_mutable[] = {CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0};
    handle_ = extension<void*>(cl, "clCreateCommandBufferKHR", static_cast<cl_uint>(queues.size()), queues.begin(),
                               is_mutable, kNone);
    CHECK(handle_ != nullptr);
  }

  // These return their sync points.
  cl_uint fill(cl_command_queue on, cl_mem to, int value, const char* function = "clCommandFillBufferKHR") const {
    return record(function, on, nullptr, to, &value, sizeof value, size_t{0}, kBytes);
  }
  cl_uint copy(cl_command_queue on, cl_mem from, cl_mem to, const cl_uint* after = nullptr) const {
    return record("clCommandCopyBufferKHR", on, after, from, to, size_t{0}, size_t{0}, kBytes);
  }
  cl_uint copy_svm(const void* from, void* to) const {
    return record("clCommandSVMMemcpyKHR", nullptr, nullptr, to, from, kBytes);
  }

  void* launch(cl_kernel kernel) const {
    const size_t group = 16;
    void* command = nullptr;
    CHECK_CL(extension(cl, "clCommandNDRangeKernelKHR", handle_, kNone, kNone, kernel, 1U, kNone, &kCount, &group, 0U,
                       kNone, kNone, &command));
    return command;
  }

  void update(void* command, cl_mem buffer) const {
    const DispatchUpdate::Value argument{0, sizeof buffer, &buffer};
    const DispatchUpdate change{.command = command, .argument_count = 1, .arguments = &argument};
    const DispatchUpdate* const changes = &change;
    const cl_uint type = 0;
    require(extension(cl, "clUpdateMutableCommandsKHR", handle_, 1U, &type, &changes) == CL_SUCCESS,
            "updates of arguments");
  }

  void move_to(cl_command_queue queue) {
    require_extension(cl, kMultiDevice);
    handle_ = extension<void*>(cl, "clRemapCommandBufferKHR", handle_, cl_bool{CL_FALSE}, 1U, &queue, 0U, kNone, kNone,
                               kNone);
    CHECK(handle_ != nullptr);
  }

  void finalize() const { CHECK_CL(extension(cl, "clFinalizeCommandBufferKHR", handle_)); }
  void enqueue(Event* done = nullptr) const {
    CHECK_CL(extension(cl, "clEnqueueCommandBufferKHR", 0U, kNone, handle_, 0U, kNone, done ? &done->handle : nullptr));
  }

 private:
  template <typename... Arguments>
  cl_uint record(const char* name, cl_command_queue on, const cl_uint* after, Arguments... arguments) const {
    cl_uint point = 0;
    CHECK_CL(extension(cl, name, handle_, on, kNone, arguments..., after ? 1U : 0U, after, &point, kNone));
    return point;
  }

  const Device& cl;
  void* handle_;
};

}  // namespace

SCENARIO(sync_point_orders_two_recorded_queues, also_extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem a = cl.blank_buffer();
  cl_mem b = cl.blank_buffer();
  const Commands commands(cl, {cl.queue, other});
  const cl_uint filled = commands.fill(cl.queue, a, 1);
  commands.copy(other, a, b, &filled);
  commands.finalize();
  Event done;
  commands.enqueue(&done);
  done.wait();
  CHECK(cl.holds(b, 1));
}

SCENARIO(two_recorded_queues_lack_a_sync_point, also_extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem a = cl.buffer(0);
  const Commands commands(cl, {cl.queue, other});
  commands.fill(cl.queue, a, 1);
  commands.copy(other, a, cl.blank_buffer());
  commands.finalize();
  Event done;
  commands.enqueue(&done);  // error: command-race
  done.wait();
}

SCENARIO(wait_for_one_recorded_queue_covers_only_its_steps, extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem a = cl.buffer(0);
  cl_mem b = cl.buffer(0);
  const Commands commands(cl, {cl.queue, other});
  commands.fill(cl.queue, a, 1);
  commands.fill(other, b, 2);
  commands.finalize();
  commands.enqueue();
  cl.read(b, heap_ints(0), {.on = other});
  cl.read(a, heap_ints(0), {.on = other});  // error: command-race
  cl.finish();
}

SCENARIO(update_replaces_a_released_argument, also_extended) {
  cl_mem first = cl.buffer(1);
  cl_mem second = cl.blank_buffer();
  const Commands commands(cl, {cl.queue});
  void* launch = commands.launch(cl.kernel(Kernel::set_to_nine, first));
  commands.finalize();
  commands.update(launch, second);
  CHECK_CL(clReleaseMemObject(first));
  commands.enqueue();
  CHECK(cl.holds(second, 9));
}

SCENARIO(update_brings_in_a_mapped_buffer, also_extended) {
  cl_mem second = cl.buffer(1);
  const Commands commands(cl, {cl.queue});
  void* launch = commands.launch(cl.kernel(Kernel::increment, cl.buffer(1)));
  commands.finalize();
  cl.map(second, CL_MAP_WRITE);
  commands.update(launch, second);
  commands.enqueue();  // error: command-on-mapped
  cl.finish();
}

SCENARIO(remapped_commands_race_with_their_old_queue, also_extended) {
  cl_command_queue other = cl.new_queue();
  cl_mem buffer = cl.buffer(0);
  Commands commands(cl, {cl.queue});
  commands.fill(nullptr, buffer, 1);
  commands.finalize();
  commands.move_to(other);
  commands.enqueue();
  cl.read(buffer, heap_ints(0));  // error: command-race
  cl.finish(other);
}

SCENARIO(recorded_svm_copies_take_the_data_of_a_pending_read, also_extended) {
  int* relay = heap_ints(0);
  int* block = cl.svm();
  int* results = heap_ints(0);
  const Commands commands(cl, {cl.queue});
  commands.copy_svm(relay, block);
  commands.copy_svm(block, results);
  commands.finalize();
  cl.start_read(cl.buffer(1), relay);
  commands.enqueue();
  cl.finish();
  CHECK(all_equal(results, 1));
}

SCENARIO(recorded_svm_copy_races_with_a_fill, also_extended) {
  cl_command_queue other = cl.new_queue();
  int* block = cl.svm();
  const Commands commands(cl, {cl.queue});
  commands.copy_svm(heap_ints(1), block);
  commands.finalize();
  commands.enqueue();
  cl.start_svm_fill(block, 2, {.on = other});  // error: command-race
  cl.finish();
  cl.finish(other);
}

SCENARIO(unknown_function_records_a_command, extended) {
  cl_mem a = cl.blank_buffer();
  cl_mem b = cl.blank_buffer();
  const Commands commands(cl, {cl.queue});
  commands.fill(nullptr, a, 1, "clCommandFillTEST");
  commands.copy(nullptr, a, b);
  commands.finalize();
  commands.enqueue();
  CHECK(cl.holds(b, 1));
}
