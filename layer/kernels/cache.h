#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "rewrite/protocol.h"

namespace clsan::layer {

// One file in the cache on disk. Any number of processes may share it: a file appears whole or not at all, and one that
// is damaged counts as missing. A cache that cannot be written only costs time.
class CacheEntry {
 public:
  CacheEntry(std::string_view kind, std::initializer_list<std::string_view> key);

  std::optional<std::string> load() const;
  void store(std::string_view bytes) const;

  template <class Message>
  std::optional<Message> load_as() const {
    const std::optional<std::string> bytes = load();
    return bytes ? rewrite::decode<Message>(*bytes) : std::nullopt;
  }

 private:
  std::string path_;
};

}  // namespace clsan::layer
