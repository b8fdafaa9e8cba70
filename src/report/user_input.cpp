#include "report/user_input.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <numeric>
#include <system_error>
#include <vector>

namespace clsan::report {
namespace {

constexpr std::size_t kMaxFileSize = std::size_t{16} << 20U;
constexpr std::size_t kMaxQuotedName = 80;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::optional<std::string> read_text_file(const std::string& path, std::string& cause) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 4096> block{};
  while (file && text.size() <= kMaxFileSize) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (size == 0) break;
    text.append(block.data(), size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    cause = std::generic_category().message(errno);
    return std::nullopt;
  }
  if (text.size() > kMaxFileSize) {
    cause = "it is larger than 16 MiB";
    return std::nullopt;
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::string unknown_name_message(std::string_view kind, std::string_view word,
                                 std::span<const std::string_view> valid) {
  word = word.substr(0, kMaxQuotedName);
  std::string message = "unknown " + std::string(kind) + " '" + std::string(word) + "'";
  const auto nearest =
      std::ranges::min_element(valid, {}, [&](std::string_view name) { return edit_distance(word, name); });
  if (nearest != valid.end()) message += "; did you mean '" + std::string(*nearest) + "'?";
  return message;
}

}  // namespace clsan::report
