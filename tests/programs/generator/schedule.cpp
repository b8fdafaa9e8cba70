#include "generator/schedule.h"

#include <algorithm>

namespace {

bool is_nvidia(const Device& cl) {
  constexpr cl_uint kNvidia = 0x10de;
  cl_uint vendor = 0;
  CHECK_CL(clGetDeviceInfo(cl.device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, nullptr));
  return vendor == kNvidia;
}

void follow(Command& later, const Command& earlier) {
  later.ancestors.insert(&earlier);
  later.ancestors.insert(earlier.ancestors.begin(), earlier.ancestors.end());
}

}  // namespace

bool Touch::conflicts_with(const Touch& other) const {
  if (owner != other.owner || !(writes || other.writes)) return false;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t other_row = 0; other_row < other.rows; ++other_row) {
      const size_t start = offset + row * pitch;
      const size_t other_start = other.offset + other_row * other.pitch;
      if (start < other_start ? other_start - start < width : start - other_start < other.width) return true;
    }
  }
  return false;
}

Schedule::Schedule(const Device& cl, Dice& dice) : cl_(cl), dice_(dice), host_waits_before_uploads_(is_nvidia(cl)) {
  for (size_t count = dice.between(1, 3); count > 0; --count) {
    const bool in_order = !dice.one_in(3) || !cl.has_out_of_order_queues();
    queues_.push_back({in_order ? cl.new_queue() : cl.out_of_order_queue(), in_order});
  }
}

Schedule::~Schedule() {
  for (const Queue& queue : queues_) CHECK_CL(clReleaseCommandQueue(queue.handle));
}

void Schedule::enqueue(const std::vector<Touch>& touches, bool may_block,
                       const std::function<void(const Slot&)>& call) {
  const bool blocking = may_block && dice_.one_in(6);
  if (blocking) open_gate();
  if (dice_.one_in(8)) {
    for (const Touch& touch : touches) clear_the_way(touch);
  }

  // NVIDIA's driver can take the source of a write before an earlier read into that memory has landed.
  for (const Touch& touch : touches) {
    if (host_waits_before_uploads_ && touch.rule && !touch.writes) clear_the_way(touch);
  }

  Command& command = add(dice_.below(queues_.size()));
  std::vector<cl_event> wait_list;
  for (const Touch& touch : touches) {
    for (const Command* earlier : obstacles(touch)) {
      if (command.ancestors.contains(earlier)) continue;
      follow(command, *earlier);
      wait_list.push_back(earlier->done);
      if (earlier->queue != command.queue) CHECK_CL(clFlush(queues_[earlier->queue].handle));
    }
  }
  if (!blocking && dice_.one_in(8)) {
    if (!gate_) gate_ = std::make_unique<Gate>(cl_);
    wait_list.push_back(*gate_);
  }
  command.touches = touches;

  call({queues_[command.queue].handle, blocking, static_cast<cl_uint>(wait_list.size()),
        wait_list.empty() ? nullptr : wait_list.data(), &command.done.handle});
  if (blocking) completed(command);
  if (dice_.one_in(10)) open_gate();
}

void Schedule::enqueue_barrier() {
  Command& barrier = add(dice_.below(queues_.size()));
  for (const auto& earlier : commands_) {
    if (earlier->queue == barrier.queue && earlier->pending && earlier.get() != &barrier) follow(barrier, *earlier);
  }
  queues_[barrier.queue].fence = &barrier;
  cl_.barrier({.on = queues_[barrier.queue].handle, .done = &barrier.done});
}

std::vector<const Command*> Schedule::obstacles(const Touch& touch) const {
  std::vector<const Command*> latest_first;
  const auto conflicts = [&](const Touch& other) { return touch.conflicts_with(other); };
  for (const auto& command : commands_) {
    if (command->pending && std::any_of(command->touches.begin(), command->touches.end(), conflicts)) {
      latest_first.push_back(command.get());
    }
  }
  std::reverse(latest_first.begin(), latest_first.end());
  return latest_first;
}

void Schedule::clear_the_way(const Touch& touch) {
  for (const Command* command : obstacles(touch)) {
    if (!command->pending) continue;
    if (dice_.one_in(4)) {
      finish(command->queue);
    } else {
      wait_for(*command);
    }
  }
}

void Schedule::finish_all() {
  for (size_t queue = 0; queue < queues_.size(); ++queue) finish(queue);
}

Command& Schedule::add(size_t queue) {
  Command& command = *commands_.emplace_back(std::make_unique<Command>());
  command.queue = queue;
  if (queues_[queue].fence) follow(command, *queues_[queue].fence);
  if (queues_[queue].in_order) queues_[queue].fence = &command;
  return command;
}

void Schedule::wait_for(const Command& command) {
  open_gate();
  command.done.wait();
  completed(command);
}

void Schedule::finish(size_t queue) {
  open_gate();
  cl_.finish(queues_[queue].handle);
  for (const auto& command : commands_) {
    if (command->queue == queue && command->pending) completed(*command);
  }
}

void Schedule::completed(const Command& command) {
  for (const auto& other : commands_) {
    if (other.get() == &command || command.ancestors.contains(other.get())) other->pending = false;
  }
}

// Called before the host blocks on anything, since a driver may wait for the whole queue.
void Schedule::open_gate() {
  if (gate_) gate_->open();
  gate_.reset();
}
