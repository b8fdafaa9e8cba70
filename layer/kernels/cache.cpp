#include "layer/kernels/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "layer/checker/checker.h"
#include "report/hash.h"
#include "report/user_input.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kLargestEntry = 1 << 30;

// Empty if there is none.
std::string cache_folder() {
  if (const std::string& chosen = checker().options().kernel_cache; !chosen.empty()) return chosen;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches && *caches == '/')
    return fmt::format("{}/clsan", caches);
  const char* home = std::getenv("HOME");
  return home && *home ? fmt::format("{}/.cache/clsan", home) : "";
}

std::string checksum_of(std::string_view bytes) { return fmt::format("{:016x}", report::hash_bytes(bytes)); }

}  // namespace

CacheEntry::CacheEntry(std::string_view kind, std::initializer_list<std::string_view> key) {
  std::array<std::uint64_t, 2> hashes{1, 2};
  for (const std::string_view part : key) {
    for (std::uint64_t& hash : hashes) hash = report::hash_bytes(part, hash);
  }
  if (const std::string folder = cache_folder(); !folder.empty())
    path_ = fmt::format("{}/{:016x}{:016x}.{}", folder, hashes[0], hashes[1], kind);
}

std::optional<std::string> CacheEntry::load() const {
  const std::string file = report::read_file(path_, kLargestEntry).value_or("");
  std::string bytes = file.substr(std::min(file.size(), checksum_of("").size()));
  return file.starts_with(checksum_of(bytes)) ? std::optional(std::move(bytes)) : std::nullopt;
}

void CacheEntry::store(std::string_view bytes) const {
  if (path_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  std::string draft = path_ + ".XXXXXX";
  const std::string file = checksum_of(bytes).append(bytes);
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  const bool whole = write(descriptor, file.data(), file.size()) == std::ssize(file);
  if (close(descriptor) != 0 || !whole || rename(draft.c_str(), path_.c_str()) != 0) unlink(draft.c_str());
}

}  // namespace clsan::layer
