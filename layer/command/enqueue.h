#pragma once

#include <boost/container/small_vector.hpp>

#include "layer/command/hangs.h"
#include "layer/command/holds.h"
#include "layer/command/provisional.h"
#include "layer/command/request.h"

namespace clsan::layer {

// The way of every command: describe it, judge the request, move its memory out of the guards' way, forward it,
// judge and record it if the driver accepts, and complete it if the call blocked.
class Enqueue {
 public:
  using Kind = model::Command::Kind;

  Enqueue(cl_command_queue queue, Events events, Kind kind = Kind::other, cl_bool blocking = CL_FALSE,
          model::Fence fence = model::Fence::none);

  // `describe(Request&)` runs under the lock. `forward(Events)` calls the driver. `accepted(Findings&)` runs under the
  // lock, when the command has its place and before it is judged.
  template <class Describe, class Forward, class Accepted>
  cl_int run(Describe describe, Forward forward, Accepted accepted) {
    checker().transact([&](Findings& out) {
      Request request(*command_, out);
      begin(request);
      describe(request);
      described(request);
    });
    const cl_int status = forward_with(forward);
    checker().transact([&](Findings& out) {
      if (!admit(status, out)) return;
      accepted(out);
      record(out);
    });
    // Not sooner: the driver must have the held command, and the model too, when its turn comes.
    hold_ = nullptr;
    return status;
  }

  template <class Describe, class Forward>
  cl_int run(Describe describe, Forward forward) {
    return run(describe, forward, [](Findings&) {});
  }

  // What to give the driver for the host pointer described `index`th, or for the pointer to unmap.
  template <class T>
  T* for_driver(T* pointer, std::size_t index = 0) const {
    return reinterpret_cast<T*>(address_of(pointer) + forwarding_.offsets.at(index));
  }

  const model::CommandPtr& command() const { return command_; }
  const Traits& traits() const { return traits_; }

  // Before `forward` waits for the command.
  void let_run() { hold_ = nullptr; }

  // An edge that no event shows. Call it from `describe`.
  void also_after(model::NodePtr node) { waits_.push_back(std::move(node)); }

 private:
  template <class Forward>
  cl_int forward_with(Forward& forward) {
    std::optional<Blocked> blocked;
    if (command_->blocking) blocked.emplace(model::Nodes{command_});
    const cl_int status = forward(events_for_driver());
    forwarded(status);
    return status;
  }

  void begin(Request& request);
  void described(const Request& request);
  Events events_for_driver();
  void forwarded(cl_int status);
  bool admit(cl_int status, Findings& out);
  void record(Findings& out);

  cl_command_queue queue_;
  Events events_;
  model::Fence fence_;
  model::CommandPtr command_ = std::make_shared_for_overwrite<model::Command>();  // spares clearing it first
  boost::container::small_vector<cl_event, 4> wait_list_;
  model::Nodes waits_;
  bool queue_is_known_ = false;
  bool started_ = false;
  const model::Clause* flaw_ = nullptr;
  bool blamed_ = false;  // a finding already says why the driver may refuse it
  Provisional provisional_;
  bool follows_deliveries_ = false;
  bool returned_early_ = false;  // from a blocking write that clsan cannot wait for
  Traits traits_;
  Forwarding forwarding_;
  std::shared_ptr<Hold> hold_;
  std::array<PrivateEventPtr, 2> added_waits_;
  PrivateEventPtr private_event_;
  cl_event event_ = nullptr;
};

}  // namespace clsan::layer
