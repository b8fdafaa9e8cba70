// Moving data at a command's place in the order, where no wait that clsan sees comes in between. None of this adds an
// edge to the model, and none of it may run under the checker's lock.
#pragma once

#include "layer/watching/watcher.h"

namespace clsan::layer {

// The last three arguments of every enqueue.
struct Events {
  cl_uint count;
  const cl_event* waits;
  cl_event* done;
};

// A user event of clsan's for a command's wait list. It is set when the last owner of the hold lets go: each callback
// that must come first is one.
class Hold {
 public:
  // For a command that needs one. Null if none could be made. `events` are the program's.
  static std::shared_ptr<Hold> make(const model::CommandPtr& command, const Forwarding& forwarding,
                                    cl_command_queue queue, const Traits& traits, Events events);

  explicit Hold(PrivateEventPtr event) : event_(std::move(event)) {}
  Hold(const Hold&) = delete;
  ~Hold();

  const PrivateEventPtr& event() const { return event_; }

 private:
  PrivateEventPtr event_;
  model::CommandPtr unmap_;  // to pass its bytes back before the event is set
  bool may_run_ = true;
};

// As soon as the driver has the data.
void deliver_when_over(const DueData& due, const std::shared_ptr<Hold>& hold = nullptr);

// The program has been told that these are complete. Some drivers say so early, and clsan is about to move memory on
// their word: so it waits for each command behind them that fills a shadow.
void confirm_complete(const model::Nodes& nodes);

// Around a call that may wait for some commands, or let something that clsan cannot see follow them. They and all
// before them are no longer held against the program, and their data is there in time.
class HandOver {
 public:
  // `queue` is where the call enqueues, if it does.
  HandOver(const model::Nodes& commands, cl_command_queue queue);
  HandOver(const HandOver&) = delete;
  ~HandOver();

 private:
  std::vector<DueData> due_;
};

// From now on the program can order any command or write any memory unseen.
void lose_track(const char* function);

}  // namespace clsan::layer
