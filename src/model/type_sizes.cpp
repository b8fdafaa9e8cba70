#include "model/type_sizes.h"

#include <algorithm>
#include <charconv>

#include "model/kernel_tokens.h"

namespace clsan::model {
namespace {

constexpr std::size_t kLargestType = 1 << 20;

struct Layout {
  std::size_t size = 0;  // zero if unknown
  std::size_t alignment = 1;
};

std::size_t round_up(std::size_t size, std::size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

// Zero for all but a decimal number.
std::size_t number_in(Token token) {
  std::size_t value = 0;
  const char* const end = token.data() + token.size();
  return !token.starts_with('0') && std::from_chars(token.data(), end, value).ptr == end ? value : 0;
}

// Reads the declarations at file scope, in order.
class Types {
 public:
  explicit Types(const Source& source) : source_(source) {
    for (std::size_t first = 0; first < source.size();) {
      std::size_t last = first;
      const bool is_type = is_among(source[first], " typedef struct union ");
      while (last < source.size() && source[last] != ";" && (is_type || !is_among(source[last], " { # ")))
        last = source.after(last);
      if (is_type) declare(first, last);
      first = source.after(last);
    }
  }

  Layout find(const std::string& name) const {
    const auto found = layouts_.find(name);
    return found == layouts_.end() ? Layout{} : found->second;
  }

 private:
  bool is_plain(std::size_t first, std::size_t last) const {
    for (std::size_t at = first; at <= last; ++at) {
      if (source_[at] == kDirective || source_.is_macro(source_[at])) return false;
    }
    return !source_.has_attribute(first, last);
  }

  void define(const std::string& name, Layout layout) {
    const auto [entry, is_new] = layouts_.try_emplace(name, is_certain_ ? layout : Layout{});
    if (!is_new) entry->second = {};
  }

  void declare(std::size_t first, std::size_t last) {
    is_certain_ = is_plain(first, last) && source_.conditions_at(first) == 0;
    const bool is_typedef = source_[first] == "typedef";
    std::size_t at = first + is_typedef;
    const Layout layout = type_at(at, 0);
    if (is_typedef && at + 1 == last) define(std::string(source_[at]), layout);
  }

  // Moves `at` past the type.
  Layout type_at(std::size_t& at, int depth) {
    constexpr int kDeepest = 16;
    while (is_among(source_[at], " const volatile ")) ++at;
    if (is_among(source_[at], " signed unsigned ") && is_among(source_[at + 1], " char short int long ")) ++at;
    const Token word = source_[at++];
    if (!is_among(word, " struct union ")) {
      const std::size_t size = builtin_size(word == "unsigned" ? "uint" : word);
      return size != 0 ? Layout{size, size} : find(std::string(word));
    }
    const std::string tag = is_identifier(source_[at]) ? std::string(word) + " " + std::string(source_[at++]) : "";
    if (source_[at] != "{") return find(tag);
    const Layout layout = depth < kDeepest ? members_of(at, word == "union", depth + 1) : Layout{};
    at = source_.after(at);
    if (!tag.empty()) define(tag, layout);
    return layout;
  }

  // Moves `at` past the name and its bounds.
  std::size_t declarator_size(std::size_t& at, std::size_t size) const {
    if (!is_identifier(source_[at++])) return 0;
    for (; source_[at] == "["; at = source_.after(at)) {
      const std::size_t count = source_[at + 2] == "]" ? number_in(source_[at + 1]) : 0;
      size = count <= kLargestType && size <= kLargestType ? size * count : 0;
    }
    return size;
  }

  Layout members_of(std::size_t open, bool is_union, int depth) {
    Layout whole;
    for (std::size_t at = open + 1; at < source_.partner(open);) {
      const Layout type = type_at(at, depth);
      whole.alignment = std::max(whole.alignment, type.alignment);
      for (Token separator = ","; separator != ";";) {
        const std::size_t size = declarator_size(at, type.size);
        separator = source_[at++];
        if (size == 0 || size > kLargestType || !is_among(separator, " , ; ")) return {};
        whole.size = is_union ? std::max(whole.size, size) : round_up(whole.size, type.alignment) + size;
      }
    }
    return {round_up(whole.size, whole.alignment), whole.alignment};
  }

  const Source& source_;
  std::unordered_map<std::string, Layout> layouts_;
  bool is_certain_ = false;  // the declaration that is being read
};

}  // namespace

std::size_t builtin_size(std::string_view type) {
  const std::string_view scalar = type.substr(0, type.find_first_of("0123456789"));
  const std::string_view width = type.substr(scalar.size());
  const std::size_t size = is_among(scalar, " char uchar ")          ? 1
                           : is_among(scalar, " short ushort half ") ? 2
                           : is_among(scalar, " int uint float ")    ? 4
                           : is_among(scalar, " long ulong double ") ? 8
                                                                     : 0;
  if (scalar.find(' ') != std::string_view::npos || width.find(' ') != std::string_view::npos) return 0;
  if (width.empty()) return size;
  return !is_among(width, " 2 3 4 8 16 ") ? 0 : size * (width == "3" ? 4 : number_in(width));
}

std::size_t declared_size(std::string_view source, std::string_view type) {
  const Source code(source);
  if (!code.is_plain() || code.includes_files() || code.may_pack_structs()) return 0;
  return Types(code).find(std::string(type)).size;
}

}  // namespace clsan::model
