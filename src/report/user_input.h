#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What the readers of options and of suppressions share.
namespace clsan::report {

std::string_view trimmed(std::string_view text);

// The size in bytes of the well-formed UTF-8 character that `text` starts with, or zero; and the character.
std::pair<std::size_t, char32_t> first_character(std::string_view text);

// Up to a little more than `limit` bytes. Empty if it cannot be read; errno then says why.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// Without its byte-order mark. What is wrong with it is added to `problems`; text in another encoding is still given.
std::string read_users_file(const std::string& path, std::string_view kind, std::vector<std::string>& problems);

// As strerror, which may call malloc.
std::string error_text(int error);

// "unknown KIND 'word'; did you mean 'nearest'?"
std::string unknown_name_message(std::string_view kind, std::string_view word, std::span<const std::string_view> valid);

}  // namespace clsan::report
