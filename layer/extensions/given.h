#pragma once

#include <span>

#include "layer/checker/checker.h"

namespace clsan::layer {

// What an unknown function may have been given, judged by its argument words. Nothing says how many of those are real,
// so this errs towards too much, which costs checks and nothing else.
struct Given {
  using Word = std::uintptr_t;

  // Needs the lock.
  explicit Given(std::span<const Word> words);

  std::vector<cl_command_queue> queues;
  model::Nodes commands;  // the latest of the queues, and those of the events
  std::vector<model::ObjectPtr> objects;
  std::vector<Range> memory;  // of the host, that of the objects too

 private:
  bool add_handle(Word word, bool may_order);
  void add_list(Word address, std::uint32_t count);
  void add_memory(Word address);
  void add_range(Range bytes);
};

// Empty if the program could not load it either. Needs the lock.
std::optional<Given::Word> word_at(Given::Word address);

}  // namespace clsan::layer
