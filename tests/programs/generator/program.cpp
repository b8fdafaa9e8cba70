// The course of a program.
#include "generator/program.h"

namespace {

cl_kernel make_kernel(const Device& cl, const char* name) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(cl.program, name, &status);
  report::check(status, "clCreateKernel");
  return kernel;
}

}  // namespace

Program::Program(const Device& cl, std::uint64_t seed)
    : cl_(cl),
      dice_(seed),
      add_to_bytes_(make_kernel(cl, "add_to_bytes")),
      xor_bytes_(make_kernel(cl, "xor_bytes")),
      schedule_(std::make_unique<Schedule>(cl, dice_)) {
  if (dice_.one_in(3)) add_block(dice_.length(sizeof on_stack_), {{on_stack_, [](Byte*) {}}}).name += " (stack)";
  for (size_t blocks = dice_.between(1, 3); blocks > 0; --blocks) add_block(dice_.size());
  for (size_t objects = dice_.between(2, 4); objects > 0; --objects) add_object();
}

// A driver may hold an object for as long as an event or a kernel names it.
Program::~Program() {
  schedule_ = nullptr;
  CHECK_CL(clReleaseKernel(add_to_bytes_));
  CHECK_CL(clReleaseKernel(xor_bytes_));
  report::trace("wait for the destructor callbacks");
  for (const auto& destructor : destructors_) destructor.wait();
}

void Program::run_steps() {
  for (size_t steps = dice_.between(5, 70); steps > 0; --steps) {
    if (!dice_.one_in(16) || !cl_.has(Feature::threads)) {
      step();
      continue;
    }
    report::trace("the next step is in a thread of its own");
    std::thread([this, number = report::program_number] {
      report::program_number = number;
      step();
    }).join();
  }
}

void Program::step() {
  struct Choice {
    size_t weight;
    void (*take)(Program&);
  };
  static constexpr Choice kChoices[] = {
      {18, [](Program& p) { p.issue(p.some_transfer(true)); }},
      {16, [](Program& p) { p.issue(p.some_transfer(false)); }},
      {14, [](Program& p) { p.touch_something(); }},
      {9, [](Program& p) { p.map_something(); }},
      {8, [](Program& p) { p.schedule_->do_something_needless(); }},
      {6, [](Program& p) { p.issue(p.some_copy()); }},
      {5, [](Program& p) { p.issue(p.some_kernel()); }},
      {5, [](Program& p) { p.issue(p.some_native_kernel()); }},
      {3, [](Program& p) { p.issue(p.some_fill()); }},
      {5, [](Program& p) { p.transfer_in_place(); }},
      {3, [](Program& p) { p.load_in_place(*p.dice_.pick(p.objects_)->storage); }},
      {3, [](Program& p) { p.add_sub_buffer(); }},
      {12,
       [](Program& p) {
         if (Area* area = p.dice_.pick(p.areas_); area->mapped) p.unmap(*area);
       }},
      {2,
       [](Program& p) {
         Area* old = p.dice_.pick(p.areas_);
         if (old->mapped) return;
         p.free_block(*old);
         p.add_block(p.dice_.size());
       }},
      {2,
       [](Program& p) {
         if (p.schedule_->calm()) return;
         p.release(*p.dice_.pick(p.objects_)->storage);
         p.add_object();
       }},
  };
  size_t total = 0;
  for (const Choice& choice : kChoices) total += choice.weight;
  size_t roll = dice_.below(total);
  for (const Choice& choice : kChoices) {
    if (roll < choice.weight) return choice.take(*this);
    roll -= choice.weight;
  }
}

void Program::issue(const std::optional<Command>& command) {
  if (command) schedule_->enqueue(*command);
}

void Program::wind_down() {
  if (has_bug_) schedule_->await_everything();
  while (!objects_.empty()) release(*objects_.back()->storage);
  while (!areas_.empty()) free_block(*areas_.back());
}
