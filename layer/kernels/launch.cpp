// A launch is awaited where that cannot hang the program, so that every rule judges what the kernel really did.
#include "layer/kernels/launch.h"

#include <thread>

#include "layer/calls/kernels.h"
#include "layer/driver/queries.h"
#include "layer/kernels/arguments.h"

namespace clsan::layer {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatienceAtExit = 200ms;

// Needs the lock. A callback may need a lock that this thread holds, and a driver may run nothing else until it ends.
bool host_may_be_awaited() {
  Checker& state = checker();
  return state.launches.any_may_wait_for_host() || this_thread.in_callback || state.callbacks > 0 ||
         state.model.order.has_closed_gate();
}

// Needs the lock.
bool shares_live_memory_with_host(const model::Command& command) {
  return command.reaches_any_memory() || std::ranges::any_of(command.accesses, [](const model::Access& access) {
           const model::Storage& storage = *access.object->storage;
           return storage.kind >= model::Storage::Kind::fine_svm ||
                  storage.maps.find({0, storage.size}, [](const auto& map) { return map->open_to_host(); });
         });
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

  // Needs the lock.
  void judge(Findings& out) const {
    if (!arrived) return checker().launches.unchecked(twin->name, "the launch failed");
    checker().launches.checked();
    if (head().unverified == instance.stamp) exceeded(Budget::untraced_pointers);
    report_faults(*twin, head(), targets, origin, out);
  }

  void put_back() {
    if (!arrived || head().fault_count > 0) instance.report = nullptr;
    twin->put_back(std::move(instance));
  }

  std::vector<std::uint64_t> words;
  std::shared_ptr<Twin> twin;
  Twin::Instance instance;
  Targets targets;
  model::Origin origin;
  bool arrived = false;
};

class Launch {
 public:
  Launch(cl_command_queue queue, const Kernel& kernel, Events events)
      : queue_(queue), kernel_(kernel), enqueue_(queue, events, Enqueue::Kind::kernel) {}

  cl_int run(cl_kernel handle, const ForwardLaunch& forward) {
    attempt([&] { find_twin(); });
    const cl_int status = enqueue_.run(
        [&](Request& request) {
          describe_launch(request, kernel_);
          attempt([&] { plan(request.command); });
        },
        [&](Events events) {
          attempt([&] { launch_twin(events, forward); });
          return launched_ ? CL_SUCCESS : forward(handle, events);
        },
        [&](Findings& out) { accepted(out); });
    if (report_ && !awaited_) collect_later();
    if (report_ && awaited_) report_->put_back();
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
    if (awaited_) traces_.choose(kernel_, *twin_, !twin_->has_run.exchange(true));
  }

  bool may_wait_for_host(const model::Command& command) const {
    return command.uncertain() || ((!twin_ || twin_->description.may_poll) && shares_live_memory_with_host(command));
  }

  void launch_twin(Events events, const ForwardLaunch& forward) {
    Twin::Instance instance = twin_->take();
    traces_.upload(*twin_->device);
    arguments_->set(instance, traces_);
    auto report = std::make_shared<Report>(traces_.empty() ? 0 : kernel_.arguments.size());
    report->targets = arguments_->targets();
    if (twin_->description.uses_local && !has_local_memory(instance.kernel.get()))
      throw Unchecked("it leaves its twin no local memory");

    cl_event own_event = nullptr;
    if (!events.done) events.done = &own_event;
    if (const cl_int status = forward(instance.kernel.get(), events); status != CL_SUCCESS)
      throw Unchecked(fmt::format("the driver refuses to launch its twin ({})", status));
    launched_ = true;
    cl_event read = nullptr;
    driver().clEnqueueReadBuffer(queue_, instance.report.get(), CL_FALSE, 0, report->size(), report->words.data(), 1,
                                 events.done, &read);
    if (own_event) driver().clReleaseEvent(own_event);
    if (!arguments_->clear(instance.kernel.get())) instance.kernel = nullptr;
    if (!read) throw Unchecked("the driver does not hand out the report of its twin");
    report_ = std::move(report);
    report_->twin = twin_;
    report_->instance = std::move(instance);
    report_->origin = enqueue_.command()->origin;
    read_ = std::make_shared<PrivateEvent>(read, enqueue_.traits().is_pocl);
    if (awaited_) await();
  }

  bool has_local_memory(cl_kernel handle) const {
    const Device& device = *twin_->device;
    return query<cl_ulong>(driver().clGetKernelWorkGroupInfo, handle, device.handle, CL_KERNEL_LOCAL_MEM_SIZE) <=
           device.local_memory;
  }

  void await() {
    // Another thread may have put something in front of the launch since.
    checker().transact([&](Findings&) { awaited_ = !host_may_be_awaited() && !enqueue_.command()->uncertain(); });
    if (!awaited_) return;
    enqueue_.let_run();
    report_->arrived = read_->wait();
    if (report_->arrived) traces_.download(*twin_->device, report_->marks(), report_->instance.stamp);
  }

  void accepted(Findings& out) {
    Launches& launches = checker().launches;
    const model::CommandPtr& command = enqueue_.command();
    if (!(report_ && awaited_) && may_wait_for_host(*command)) launches.may_wait_for_host(command);
    if (!report_) return launches.unchecked(kernel_.name(), problem_);
    if (!awaited_) {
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
  bool launched_ = false;
  std::shared_ptr<Report> report_;
  PrivateEventPtr read_;
};

}  // namespace

bool may_run_own_kernels() {
  const Checker::Lock lock(checker());
  return !this_thread.in_callback && !checker().launches.any_may_wait_for_host();
}

cl_int launch_checked(cl_command_queue queue, cl_kernel handle, const Kernel& kernel, Events events,
                      const ForwardLaunch& forward) {
  const KeepErrno keep;
  return Launch(queue, kernel, events).run(handle, forward);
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
