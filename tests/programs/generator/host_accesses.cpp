// The host's loads and stores.
#include "generator/program.h"

void Program::touch(const Window& window, bool store) {
  const Access access = window.access(store);
  schedule_->await(access);
  const Touch touch = Touch::plan(access, dice_);
  report::trace(touch.text());
  if (!has_bug_) touch.run(window.area->real);
}

void Program::touch_something() {
  const bool store = dice_.one_in(2);
  const Window window = some_part(some_window(store));
  if (!dice_.one_in(4) || !schedule_->can_delegate()) return touch(window, store);
  const Access access = window.access(store);
  const Touch touch = Touch::plan(access, dice_);
  schedule_->delegate(access, touch.text(), [touch, base = window.area->real] { touch.run(base); });
}

void Program::check_all_of(Area& area) {
  for (size_t row = 0; row < area.usable.row_count(); ++row)
    touch({&area, area.usable.row(row), area.usable.width()}, false);
}
