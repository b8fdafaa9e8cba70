#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// What the readers of options and of suppressions share.
namespace clsan::report {

std::string_view trimmed(std::string_view text);

// Without its byte-order mark. If it cannot be read, `cause` says why.
std::optional<std::string> read_text_file(const std::string& path, std::string& cause);

// "unknown KIND 'word'; did you mean 'nearest'?"
std::string unknown_name_message(std::string_view kind, std::string_view word, std::span<const std::string_view> valid);

}  // namespace clsan::report
