// Programs that lack one wait. A few random steps go between the two sides, and the model says whether they have put
// them in order anyway. The bugs are of the kinds that clsan promises to see without stepping.
#include <unistd.h>

#include <algorithm>

#include "generator/program.h"

namespace {

constexpr size_t kLargestChecksum = 256 << 10;

}  // namespace

Program::Rules Program::remove_a_wait() {
  const size_t kind = dice_.below(5);
  for (;;) {
    schedule_->calm_down();
    for (Area* area : std::vector(areas_)) {
      if (area->mapped) unmap(*area);
    }
    if (!some_object(Kind::buffer)) add_object();
    const std::optional<Rules> rules = kind < 2   ? touch_transfer_early(kind == 0)
                                       : kind < 3 ? touch_map_early()
                                                  : race_two_commands();
    if (!rules) continue;
    has_bug_ = !rules->empty();
    return *rules;
  }
}

void Program::run_a_few_steps() {
  for (size_t steps = dice_.below(6); steps > 0; --steps) step();
}

std::optional<Program::Rules> Program::race_two_commands() {
  const auto some_command = [&] {
    const size_t kind = dice_.below(6);
    return kind == 0 ? some_fill() : kind == 1 ? some_copy() : some_transfer(kind % 2 == 0);
  };
  const auto clash = [](const Access& one, const Access& other) {
    return one.memory == other.memory && (one.writes || other.writes) && one.bytes.overlaps(other.bytes);
  };
  std::optional<Command> first = some_command();
  if (!first) return std::nullopt;
  first->blocking = false;
  schedule_->enqueue(*first);
  run_a_few_steps();

  for (int tries = 0; tries < 40; ++tries) {
    const std::optional<Command> second = some_command();
    if (!second || std::ranges::find_first_of(second->accesses, first->accesses, clash) == second->accesses.end())
      continue;
    const size_t queue = schedule_->some_queue();
    Rules rules;
    for (const Access& access : second->accesses) {
      for (const Use& use : schedule_->unordered_with(access, queue)) {
        if (!use.exact || !clash(access, use.access)) return std::nullopt;
        rules.insert(access.memory->on_host ? "host-range-race" : "command-race");
      }
    }
    report::trace("the next command waits for nothing");
    schedule_->enqueue_without_waiting(*second, queue);
    return rules;
  }
  return std::nullopt;
}

std::optional<Program::Rules> Program::touch_transfer_early(bool to_host) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  Object* const buffer = some_object(Kind::buffer);
  const size_t size = buffer ? dice_.length(buffer->size()) : 0;
  // A byte that is a page away from both ends lies in a whole page, wherever the block is.
  const size_t margin = to_host || size > kLargestChecksum ? page : 0;
  if (size <= 2 * margin || size == 0) {
    if (dice_.one_in(3)) add_object();
    return std::nullopt;
  }
  const size_t block_size = size + dice_.offset(2 * page);
  Allocation allocation;
  while (!allocation.on_heap) allocation = Allocation::make(dice_, block_size);
  Area& block = add_block(block_size, allocation);
  allocation = {};
  const Window window{&block, dice_.offset(block_size - size), size};
  Command transfer = range_transfer(to_host, *buffer, dice_.offset(buffer->size() - size), window);
  transfer.blocking = false;
  schedule_->enqueue(transfer);
  run_a_few_steps();

  if (!block.allocation.bytes || block.transfers != 1) return std::nullopt;
  const Window middle{&block, window.start + margin, size - 2 * margin};
  const bool store = !to_host || dice_.one_in(2);
  return touch_without_waiting(some_part(middle, 1), store, to_host ? "read-not-ready" : "write-source-modified");
}

std::optional<Program::Rules> Program::touch_map_early() {
  Object& object = *dice_.pick(objects_);
  if (object.storage->host) {
    if (dice_.one_in(3)) add_object();
    return std::nullopt;
  }
  const size_t size = object.size();
  const Footprint bytes = object.is_image() ? some_pixels(object, size) : some_range(dice_.length(size), size);
  Area& area = map(object, bytes, dice_.one_in(2) ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE, false);
  run_a_few_steps();

  if (area.transfers != 0 || std::ranges::count(areas_, &area) == 0) return std::nullopt;
  const Window row{&area, area.usable.row(dice_.below(bytes.row_count())), bytes.width()};
  const bool store = area.writable && dice_.one_in(2);
  return touch_without_waiting(some_part(row, 1), store, "map-not-ready");
}

Program::Rules Program::touch_without_waiting(const Window& window, bool store, const std::string& rule) {
  if (schedule_->unordered_with(window.access(store)).empty()) {
    report::trace("the next access waits for nothing");
    touch(window, store);
    return {};
  }
  report::trace((store ? "early store to " : "early load from ") + window.area->name +
                Footprint::range(window.start, 1).text());
  const auto changed = static_cast<Byte>(~window.area->expected[window.start]);
  volatile Byte* const byte = window.area->real + window.start;
  if (store) {
    *byte = changed;  // an access without its wait
  } else {
    (void)*byte;  // an access without its wait
  }
  return {rule};
}
