// A launch is awaited where that cannot hang the program, so that every rule judges what the kernel really did.
#include "layer/kernels/launch.h"

#include <thread>

#include "layer/calls/kernels.h"
#include "layer/driver/queries.h"
#include "layer/kernels/arguments.h"
#include "layer/kernels/faults.h"

namespace clsan::layer {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatienceAtExit = 200ms;
// For a kernel that may be polling until a command that is yet to be enqueued has run.
constexpr auto kPatienceForPolling = 5s;

// Needs the lock. A callback may need a lock that this thread holds, and a driver may run nothing else until it ends.
bool host_may_be_awaited() {
  Checker& state = checker();
  return state.launches.any_may_wait_for_host() || this_thread.in_callback || state.callbacks > 0 ||
         state.due_destructors > 0 || state.model.order.has_closed_gate();
}

// Needs the lock.
bool shares_live_memory_with_host(const Kernel::Argument& argument) {
  if (!argument.object) return argument.svm_pointer != nullptr;
  const model::Storage& storage = *argument.object->storage;
  const auto is_open = [](const model::MapPtr& map) { return map->open_to_host(); };
  return storage.kind >= model::Storage::Kind::fine_svm || storage.maps.find({0, storage.size}, is_open);
}

// What a twin says of one launch.
struct Report {
  explicit Report(std::size_t marks)
      : words((sizeof(rewrite::ReportHead) + marks * sizeof(rewrite::Marks)) / sizeof words[0]) {}

  const rewrite::ReportHead& head() const { return *reinterpret_cast<const rewrite::ReportHead*>(words.data()); }
  std::size_t size() const { return words.size() * sizeof words[0]; }
  std::span<const rewrite::Marks> marks() const {
    return {reinterpret_cast<const rewrite::Marks*>(&head() + 1), (size() - sizeof head()) / sizeof(rewrite::Marks)};
  }

  cl_int read(cl_command_queue queue, cl_bool blocking, Events events) {
    return driver().clEnqueueReadBuffer(queue, instance.report.get(), blocking, 0, size(), words.data(), events.count,
                                        events.waits, events.done);
  }

  // Needs the lock.
  void judge(Findings& out) const {
    if (!arrived) return checker().launches.unchecked(twin->name, "the launch failed");
    checker().launches.checked();
    if (head().unverified == instance.stamp) exceeded(Budget::untraced_pointers);
    report_faults(*twin, head(), arguments, origin, out);
  }

  void put_back() {
    if (!arrived || head().fault_count > 0) instance.report = nullptr;
    twin->put_back(std::move(instance));
  }

  std::vector<std::uint64_t> words;
  std::shared_ptr<Twin> twin;
  Twin::Instance instance;
  std::vector<model::ObjectPtr> arguments;
  model::Origin origin;
  bool arrived = false;
};

class Launch {
 public:
  Launch(cl_command_queue queue, const Kernel& kernel, Events events)
      : queue_(queue), kernel_(kernel), enqueue_(queue, events, Enqueue::Kind::kernel) {}

  cl_int run(cl_kernel handle, const Grid& grid, const ForwardLaunch& forward) {
    attempt([&] { find_twin(); });
    const cl_int status = enqueue_.run(
        [&](Request& request) {
          describe_launch(request, kernel_, grid);
          attempt([&] { plan(request.command); });
        },
        [&](Events events) {
          attempt([&] { launch_twin(events, forward); });
          return report_ ? CL_SUCCESS : forward(handle, events);
        },
        [&](Findings& out) { accepted(out); });
    if (read_)
      collect_later();
    else if (report_)
      report_->put_back();
    return status;
  }

 private:
  template <class Step>
  void attempt(Step step) {
    try {
      if (problem_.empty()) step();
    } catch (const Unchecked& problem) {
      problem_ = problem.what();
    }
  }

  void find_twin() {
    const auto device = query<cl_device_id>(driver().clGetCommandQueueInfo, queue_, CL_QUEUE_DEVICE);
    const BuildPtr build = kernel_.builds ? build_for(*kernel_.builds, device.value_or(nullptr)) : nullptr;
    if (!build) throw Unchecked("its program is not made of OpenCL C");
    twin_ = build->ready_twin(kernel_.name());
    if (twin_) return;
    if (!may_run_own_kernels())
      throw Unchecked("its twin cannot be built in a callback, or while a kernel may wait for the host");
    twin_ = build->twin(kernel_.name());
  }

  void plan(const model::Command& command) {
    if (!checker().model.complete_picture) throw Unchecked("clsan has lost track of the program's memory");
    arguments_.emplace(kernel_, *twin_, enqueue_.traits());
    awaited_ = !host_may_be_awaited() && !may_wait_for_host(command);
    if (awaited_) traces_.choose(kernel_, *twin_, command.aliases, !twin_->has_run.exchange(true));
  }

  bool may_wait_for_host(const model::Command& command) const {
    if (command.uncertain() || (twin_ && twin_->has_stalled)) return true;
    if (twin_ && !twin_->description.may_poll) return false;
    const bool follows_pointers = !twin_ || twin_->description.looks_up;
    const bool declares_more = command.indirect.any() || !kernel_.declared[0].empty() || !kernel_.declared[1].empty();
    return (follows_pointers && (command.reaches_any_memory() || declares_more)) ||
           std::ranges::any_of(kernel_.arguments, shares_live_memory_with_host);
  }

  void launch_twin(Events events, const ForwardLaunch& forward) {
    Twin::Instance instance = twin_->take();
    traces_.upload(*twin_->device);
    arguments_->set(instance, traces_);
    auto report = std::make_shared<Report>(traces_.empty() ? 0 : kernel_.arguments.size());
    report->twin = twin_;
    for (const Kernel::Argument& argument : kernel_.arguments) report->arguments.push_back(argument.object);
    report->origin = enqueue_.command()->origin;
    if (awaited_) own_queue_ = twin_->device->queue();
    if (twin_->description.uses_local && !has_local_memory(instance.kernel.get()))
      throw Unchecked("it leaves its twin no local memory");

    cl_event done = nullptr;
    const cl_int status = forward(instance.kernel.get(), {events.count, events.waits, &done});
    if (!arguments_->clear(instance.kernel.get())) instance.kernel = nullptr;
    if (status != CL_SUCCESS) throw Unchecked(fmt::format("the driver refuses to launch its twin ({})", status));
    if (events.done) driver().clRetainEvent(*events.done = done);
    const auto launch = std::make_shared<PrivateEvent>(done, enqueue_.traits().is_pocl);
    report_ = std::move(report);
    report_->instance = std::move(instance);

    // Another thread may have put something in front of the launch since.
    if (awaited_) checker().transact([&](Findings&) { awaited_ = !host_may_be_awaited(); });
    if (awaited_) await(*launch);
    if (!awaited_) ask_for_report(*launch);
  }

  bool has_local_memory(cl_kernel handle) const {
    const Device& device = *twin_->device;
    return query<cl_ulong>(driver().clGetKernelWorkGroupInfo, handle, device.handle, CL_KERNEL_LOCAL_MEM_SIZE) <=
           device.local_memory;
  }

  void await(PrivateEvent& launch) {
    enqueue_.let_run();
    if (twin_->description.may_poll && !launch.wait_at_most(kPatienceForPolling)) {
      twin_->has_stalled = true;
      awaited_ = false;
      return;
    }
    const auto read = [&](cl_bool blocking, cl_event* done) {
      return report_->read(own_queue_, blocking, {0, nullptr, done});
    };
    report_->arrived = launch.wait() && PrivateEvent::run_to_end(read) == CL_SUCCESS;
    if (report_->arrived) traces_.download(*twin_->device, report_->marks(), report_->instance.stamp);
  }

  // On the program's queue, so that the report is there when that is finished.
  void ask_for_report(const PrivateEvent& launch) {
    cl_event handle = launch.handle();
    cl_event read = nullptr;
    if (report_->read(queue_, CL_FALSE, {1, &handle, &read}) == CL_SUCCESS)
      read_ = std::make_shared<PrivateEvent>(read, enqueue_.traits().is_pocl);
  }

  void accepted(Findings& out) {
    Launches& launches = checker().launches;
    const model::CommandPtr& command = enqueue_.command();
    if (!(report_ && awaited_) && may_wait_for_host(*command)) launches.may_wait_for_host(command);
    if (!report_) return launches.unchecked(kernel_.name(), problem_);
    if (read_) {
      exceeded(Budget::launch_not_awaited);
      return launches.report_expected();
    }
    report_->judge(out);
    if (report_->arrived) traces_.enter(kernel_, *command);
  }

  void collect_later() {
    read_->when_over([report = report_](bool succeeded) {
      report->arrived = succeeded;
      checker().transact([&](Findings& out) {
        checker().launches.report_arrived();
        report->judge(out);
      });
      report->put_back();
    });
  }

  cl_command_queue queue_;
  const Kernel& kernel_;
  Enqueue enqueue_;
  std::string problem_;
  std::shared_ptr<Twin> twin_;
  std::optional<TwinArguments> arguments_;
  Traces traces_;
  bool awaited_ = false;
  cl_command_queue own_queue_ = nullptr;
  std::shared_ptr<Report> report_;
  PrivateEventPtr read_;
};

}  // namespace

bool may_run_own_kernels() {
  const Checker::Lock lock(checker());
  return !this_thread.in_callback && !checker().launches.any_may_wait_for_host();
}

cl_int launch_checked(cl_command_queue queue, cl_kernel handle, const Kernel& kernel, const Grid& grid, Events events,
                      const ForwardLaunch& forward) {
  const KeepErrno keep;
  return Launch(queue, kernel, events).run(handle, grid, forward);
}

void await_late_reports() {
  const auto expected = [] {
    const Checker::Lock lock(checker());
    return checker().launches.expects_reports();
  };
  const auto end = std::chrono::steady_clock::now() + kPatienceAtExit;
  while (expected() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(1ms);
}

}  // namespace clsan::layer
