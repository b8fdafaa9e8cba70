// Orders the commands of a random program: each gets the edges that it needs, and few more. It keeps its own simple
// account of what is pending, which shares nothing with clsan's model.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "generator/dice.h"
#include "support/device.h"

// Rows of bytes in one block of host memory or one buffer. `owner` only tells them apart.
struct Touch {
  const void* owner;
  bool writes;
  size_t offset = 0;
  size_t width = SIZE_MAX;
  size_t rows = 1;
  size_t pitch = 0;
  const char* rule = nullptr;  // what clsan calls a host access that conflicts with this

  bool conflicts_with(const Touch& other) const;
};

struct Command {
  size_t queue = 0;
  std::vector<Touch> touches;
  std::set<const Command*> ancestors;
  bool pending = true;
  Event done;
};

// The arguments that place an enqueue call.
struct Slot {
  cl_command_queue queue;
  cl_bool blocking;
  cl_uint waits;
  const cl_event* wait_list;
  cl_event* done;
};

class Schedule {
 public:
  Schedule(const Device& cl, Dice& dice);
  ~Schedule();

  void enqueue(const std::vector<Touch>& touches, bool may_block, const std::function<void(const Slot&)>& call);
  void enqueue_barrier();

  // The pending commands that the host must wait for before it touches these bytes.
  std::vector<const Command*> obstacles(const Touch& touch) const;
  void clear_the_way(const Touch& touch);
  void finish_all();

 private:
  struct Queue {
    cl_command_queue handle;
    bool in_order;
    const Command* fence = nullptr;  // every later command follows it
  };

  Command& add(size_t queue);
  void wait_for(const Command& command);
  void finish(size_t queue);
  void completed(const Command& command);
  void open_gate();

  const Device& cl_;
  Dice& dice_;
  bool host_waits_before_uploads_;
  std::vector<Queue> queues_;
  std::vector<std::unique_ptr<Command>> commands_;
  std::unique_ptr<Gate> gate_;
};
