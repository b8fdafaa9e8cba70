#include "layer/extensions/recording.h"

namespace clsan::layer {

void Recording::add(Step step) {
  analysis_.reset();
  steps_.push_back(std::move(step));
}

Recording::Step* Recording::find(const void* mutable_handle) {
  analysis_.reset();
  for (; indexed_ < steps_.size(); ++indexed_) by_handle_.emplace(steps_[indexed_].mutable_handle, indexed_);
  const auto found = by_handle_.find(mutable_handle);
  return found == by_handle_.end() ? nullptr : &steps_[found->second];
}

// Runs the steps through an order of their own.
const Recording::Analysis& Recording::analysis() {
  if (analysis_) return *analysis_;
  Analysis result;
  model::Order order;
  std::vector<model::Lane> lanes;
  for (const bool is_in_order : in_order) lanes.push_back({static_cast<std::uint32_t>(lanes.size() + 1), is_in_order});
  std::map<SyncPoint, model::NodePtr> sync_points;
  model::Nodes commands;
  std::map<const model::Storage*, model::AccessLog<model::Access>> logs;
  for (const Step& step : steps_) {
    const auto command = std::make_shared<model::Command>();
    command->accesses = step.description->accesses;
    model::Nodes waits;
    for (const SyncPoint point : step.after) waits.push_back(sync_points[point]);
    order.place(*command, lanes[step.queue], step.fence, waits);
    order.add(command, lanes[step.queue]);
    commands.push_back(command);
    if (step.point) sync_points[*step.point] = command;

    // An order numbers its commands from one.
    std::vector<std::size_t>& before = result.predecessors.emplace_back();
    for (const model::NodePtr& node : command->predecessors()) before.push_back(node->id() - 1);
    const auto as_recorded = [&](model::Access access) {
      access.command = steps_[access.command->id() - 1].description.get();
      return access;
    };
    for (model::Access& access : command->accesses) {
      access.command = command.get();
      auto& log = logs[access.object->storage.get()];
      if (const model::Access* other = result.race || has_unknown_steps ? nullptr : log.find_race(access))
        result.race = {as_recorded(*other), as_recorded(access)};
      log.record(access);
    }
  }
  // Completing unlinks the commands, whose chain would otherwise be destroyed by recursion.
  order.complete(commands);
  return analysis_.emplace(std::move(result));
}

void describe_step(Request& request, const Recording::Step& step) {
  const model::Command& recorded = *step.description;
  model::Command& command = request.command;
  std::ranges::copy(recorded.undescribed, std::back_inserter(command.undescribed));
  std::ranges::copy(recorded.aliases, std::back_inserter(command.aliases));
  command.indirect |= recorded.indirect;
  std::ranges::copy(recorded.accesses, std::back_inserter(command.accesses));
  if (!step.kernel) return;
  // Copies and fills keep their objects alive; a kernel's arguments are the program's to keep.
  for (const Kernel::Argument& argument : step.kernel->arguments) {
    if (argument.object) rules::check_handle(*argument.object, argument.object->name, command.origin, request.out);
  }
}

}  // namespace clsan::layer
