#include "report/kernel_frame.h"

#include <algorithm>
#include <climits>

#include "report/user_input.h"

namespace clsan::report {
namespace {

// Programs often join their kernels into one line.
constexpr std::size_t kMaxLineSize = 200;
constexpr std::size_t kMaxFunctionSize = 1024;
constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

std::string excerpt(std::string_view text, std::size_t limit) {
  std::string kept;
  for (text = trimmed(text); !text.empty() && kept.size() < limit;) {
    const auto [size, character] = first_character(text);
    if (size == 0)
      kept += kReplacementCharacter;
    else if (character != ' ' && character != '\t')
      kept += text.substr(0, size);
    else if (!kept.ends_with(' '))
      kept += ' ';
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return text.empty() ? kept : kept + "...";
}

}  // namespace

Frame kernel_frame(const KernelLine& line) {
  return {.function = excerpt(line.function, kMaxFunctionSize),
          .file = line.file.empty() ? "<kernel source>" : line.file,
          .line = static_cast<int>(std::min<unsigned>(line.line, INT_MAX)),
          .kernel = true,
          .source = excerpt(line.text, kMaxLineSize)};
}

}  // namespace clsan::report
