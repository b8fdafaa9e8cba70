#include "layer/command/landing.h"

#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

// Sets its event when the last landing that shares it is over.
struct Relay {
  PrivateEvent event;
  const cl_icd_dispatch& next;

  ~Relay() {
    const Call own("clSetUserEventStatus", next, nullptr);
    next.clSetUserEventStatus(event.get(), CL_COMPLETE);
  }
};

void land(const model::Command& command) {
  checker().transact([&](Findings&) {
    if (command.pending()) checker().watcher.land(command);
  });
}

void wait_and_land(const Landing& landing) {
  cl_event event = landing.event.get();
  if (driver().clWaitForEvents(1, &event) == CL_SUCCESS) land(*landing.command);
}

void land_later(const Landing& landing, const std::shared_ptr<Relay>& relay) {
  struct Job {
    model::CommandPtr command;
    std::shared_ptr<Relay> relay;
  };
  const auto run = [](cl_event, cl_int, void* erased) {
    const std::unique_ptr<Job> job(static_cast<Job*>(erased));
    land(*job->command);
  };
  // rusticl completes no command of a batch while another of that batch waits, so the batch must end here.
  if (const auto queue = query<cl_command_queue>(driver().clGetEventInfo, landing.event.get(), CL_EVENT_COMMAND_QUEUE))
    driver().clFlush(*queue);
  auto* const job = new Job{landing.command, relay};
  if (driver().clSetEventCallback(landing.event.get(), CL_COMPLETE, run, job) != CL_SUCCESS) delete job;
}

}  // namespace

PrivateEvent adopt_event(cl_event event) {
  return {event, [&next = driver()](cl_event spent) {
            const Call own("clReleaseEvent", next, nullptr);
            next.clReleaseEvent(spent);
          }};
}

PrivateEvent land_then_set(const std::vector<Landing>& landings, cl_context context) {
  cl_event made = driver().clCreateUserEvent(context, nullptr);
  if (!made) {
    std::ranges::for_each(landings, wait_and_land);
    return nullptr;
  }
  const std::shared_ptr<Relay> relay(new Relay{adopt_event(made), driver()});
  for (const Landing& landing : landings) land_later(landing, relay);
  return relay->event;
}

void lose_track(const char* function) {
  std::vector<Landing> free_to_run;
  std::vector<Landing> gated;
  checker().transact([&](Findings&) {
    checker().unmodelled.emplace(function);
    if (!checker().model.complete_picture) return;
    checker().give_up(std::string("the program called ") + function + ", which clsan does not model");
    for (const auto& [command, event] : checker().private_events)
      (command->gated() ? gated : free_to_run).push_back({command, event});
  });
  std::ranges::for_each(free_to_run, wait_and_land);
  for (const Landing& landing : gated) land_later(landing, nullptr);
}

}  // namespace clsan::layer
