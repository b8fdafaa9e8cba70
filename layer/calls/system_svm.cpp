#include "layer/calls/system_svm.h"

#include <algorithm>

#include "arch/machine.h"
#include "layer/driver/call.h"
#include "layer/driver/queries.h"
#include "watch/areas.h"

namespace clsan::layer {

bool may_carry_addresses(std::string_view type_name) {
  constexpr std::string_view kPlain[] = {"char", "uchar", "short", "ushort", "int", "uint", "half", "float", "double"};
  if (type_name.ends_with("_t") &&
      (type_name.starts_with("image") || type_name == "sampler_t" || type_name == "queue_t"))
    return false;
  if (type_name.ends_with('*')) type_name.remove_suffix(1);
  type_name = type_name.substr(0, type_name.find_last_not_of("0123456789 ") + 1);
  return std::ranges::find(kPlain, type_name) == std::end(kPlain);
}

bool holds_an_address(const void* value, std::size_t size) {
  const KeepErrno keep;
  // The default of vm.mmap_min_addr.
  constexpr Range kAddresses{64 << 10, std::uintptr_t{1} << arch::kAddressBits};
  for (std::size_t at = 0; at + sizeof(void*) <= size; at += sizeof(void*)) {
    const auto word = answer_in<std::uintptr_t>(static_cast<const char*>(value) + at);
    if (kAddresses.contains(word) && watch::is_mapped(word)) return true;
  }
  return false;
}

}  // namespace clsan::layer
