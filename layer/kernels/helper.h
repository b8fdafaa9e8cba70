#pragma once

#include <string>

#include "layer/kernels/unchecked.h"
#include "rewrite/protocol.h"

namespace clsan::layer {

// Changes when clsan-rewrite does.
const std::string& helper_identity();

// What it prints. Throws Unchecked if it cannot be started or takes too long. The program sees no child and no SIGCHLD.
std::string run_helper(const char* step, const std::string& input);

template <class Answer, class Question>
Answer ask_helper(const char* step, const Question& question) {
  std::optional<Answer> answer = rewrite::decode<Answer>(run_helper(step, rewrite::encode(question)));
  if (!answer) throw Unchecked("clsan-rewrite ended without an answer");
  return std::move(*answer);
}

}  // namespace clsan::layer
