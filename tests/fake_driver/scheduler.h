// Runs commands on the driver's threads, in an order that the seed picks from the legal ones.
#pragma once

#include <span>

#include "tests/fake_driver/objects.h"

namespace fake {

// Where an enqueue call puts its command.
struct Place {
  cl_command_queue queue;
  cl_uint count;
  const cl_event* waits;
  cl_event* done;

  cl_int check() const;
};

struct Command {
  cl_command_type type;
  std::function<void()> work;  // holds the objects that it uses
  bool blocking = false;
  Span host_written;
};

cl_int enqueue(const Place& place, Command command);

// Whether something that a command in this place would follow can still change these bytes.
bool may_change_before(const Place& place, Span bytes);

void flush(cl_command_queue queue);
void finish(cl_command_queue queue);
cl_int wait_for(std::span<const cl_event> events);
cl_int poll(cl_event event);
cl_int set_status(cl_event user_event, cl_int status);
void add_callback(cl_event event, const _cl_event::Callback& callback);

}  // namespace fake
