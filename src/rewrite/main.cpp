// clsan-rewrite: the only user of Clang. It is a program of its own because drivers load their own LLVM.
#include <iostream>
#include <iterator>

#include "rewrite/preprocess.h"
#include "rewrite/twin.h"

namespace clsan::rewrite {
namespace {

template <class Question, class Answer>
int answer(Answer (*work)(const Question&)) {
  const std::optional<Question> question = decode<Question>(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  if (!question) {
    std::cerr << "clsan-rewrite: the input is not from this version of clsan\n";
    return 2;
  }
  return std::cout << encode(work(*question)) << std::flush ? 0 : 1;
}

}  // namespace
}  // namespace clsan::rewrite

int main(int count, char** arguments) {
  using namespace clsan::rewrite;
  std::ios::sync_with_stdio(false);
  const std::string_view step = count == 2 ? arguments[1] : "";
  if (step == "preprocess") return answer(preprocess);
  if (step == "twin") return answer(make_twin);
  if (step == "--version") {
    std::cout << "clsan-rewrite " CLSAN_VERSION "\n";
    return 0;
  }
  std::cerr << "clsan-rewrite is run by `clsan run --kernels`, not by hand\n";
  return 2;
}
