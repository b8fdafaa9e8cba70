#include "report/user_input.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <numeric>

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

// ":LINE: the KIND is ...", or nothing.
std::string encoding_problem(std::string_view text, std::string_view kind) {
  for (int line = 1; !text.empty();) {
    const auto [size, character] = first_character(text);
    if (size == 0 || character == 0)
      return ':' + std::to_string(line) + ": the " + std::string(kind) +
             (size == 0 ? " is not UTF-8; save it in that encoding" : " has a NUL byte; save it as UTF-8 text");
    if (character == '\n') ++line;
    text.remove_prefix(size);
  }
  return {};
}

// Files that were joined have one at the start of each part.
std::string without_byte_order_marks(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    kept += line;
    text.remove_prefix(line.size());
  }
  return kept;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::pair<std::size_t, char32_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {1, lead};
  const std::size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return {};
  char32_t character = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    character = character << 6U | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> kSmallest{0x80, 0x800, 0x10000};
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kSmallest[size - 2] || character > 0x10ffff || is_surrogate) return {};
  return {size, character};
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string text;
  std::string block(4096, '\0');
  ssize_t size = 0;
  while (text.size() <= limit && (size = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()))) > 0)
    text.append(block, 0, size);
  const int error = errno;
  close(file);
  errno = error;
  return size < 0 ? std::nullopt : std::optional(std::move(text));
}

std::string read_users_file(const std::string& path, std::string_view kind, std::vector<std::string>& problems) {
  std::optional<std::string> text = read_file(path, kMaxFileSize);
  if (!text) {
    const std::string cause = error_text(errno);
    problems.push_back(path + ": cannot read the " + std::string(kind) + ": " + cause);
    return {};
  }
  if (text->size() > kMaxFileSize) {
    problems.push_back(path + ": the " + std::string(kind) + " is larger than the limit of 16 MiB");
    return {};
  }
  if (text->find('\n') == std::string::npos) std::ranges::replace(*text, '\r', '\n');
  if (const std::string problem = encoding_problem(*text, kind); !problem.empty()) problems.push_back(path + problem);
  // Each line of UTF-16 would get a message of its own.
  return text->find('\0') == std::string::npos ? without_byte_order_marks(*text) : "";
}

std::string error_text(int error) {
  const char* text = strerrordesc_np(error);
  return text != nullptr ? text : "error " + std::to_string(error);
}

std::string unknown_name_message(std::string_view kind, std::string_view word,
                                 std::span<const std::string_view> valid) {
  word = word.substr(0, kMaxQuotedName);
  std::string message = "unknown " + std::string(kind) + " '" + std::string(word) + "'";
  const auto nearest =
      std::ranges::min_element(valid, {}, [&](std::string_view name) { return edit_distance(word, name); });
  if (nearest != valid.end() && 2 * edit_distance(word, *nearest) <= std::max(word.size(), nearest->size()))
    message += "; did you mean '" + std::string(*nearest) + "'?";
  return message;
}

}  // namespace clsan::report
