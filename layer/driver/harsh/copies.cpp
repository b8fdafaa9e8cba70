#include "layer/driver/harsh/copies.h"

#include <cstring>

#include "layer/driver/harsh/pages.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/harsh/state.h"
#include "layer/driver/harsh/svm_copies.h"

namespace clsan::layer::harsh {
namespace {

struct HostPointer;
using Index = RangeIndex<HostPointer*>;

// For as long as the real driver's object lives.
struct HostPointer {
  std::shared_ptr<Pages> copy;
  std::uintptr_t offset = 0;  // from the copy to the program's memory
  Index::Position position;
  Index::Position copy_position;
};

struct HostPointers {
  Index originals;
  Index copies;
};

HostPointers& host_pointers() {
  static auto* const all = new HostPointers;
  return *all;
}

void forget(cl_mem, void* erased) {
  const std::unique_ptr<HostPointer> ended(static_cast<HostPointer*>(erased));
  const Lock lock;
  host_pointers().originals.erase(ended->position);
  if (ended->copy) host_pointers().copies.erase(ended->copy_position);
}

// SVM is the storage of an object that is made over it, and so is whatever an extension allocates.
bool is_plain_memory(Range bytes) {
  const Lock lock;
  stop_copying_svm(bytes);
  return !any_svm(bytes) && !state().has_unseen_memory;
}

}  // namespace

cl_mem over_copy(cl_mem made, cl_mem_flags flags, void* host, const std::optional<model::ImageLayout>& layout,
                 const MakeObject& make) {
  const Range bytes = layout ? layout->footprint(address_of(host)).bounds() : Range{address_of(host), PTRDIFF_MAX};
  auto* const entry = new HostPointer;
  if (is_plain_memory(layout ? bytes : Range::of(host, 1)) && layout && takes(Use::host_ptr_copy)) {
    // Drivers choose their ways by the alignment, so it is kept.
    const std::size_t lead = offset_in_page(bytes.begin);
    auto copy = Pages::make(lead + layout->padded_size());
    char* const start = copy ? watch::pointer(copy->range.begin + lead) : nullptr;
    if (start) std::memcpy(start, host, bytes.size());
    if (cl_mem replacement = start ? make(flags, start, nullptr) : nullptr) {
      driver().clReleaseMemObject(std::exchange(made, replacement));
      *entry = {std::move(copy), bytes.begin - address_of(start)};
    }
  }
  {
    const Lock lock;
    entry->position = host_pointers().originals.insert(bytes, entry);
    if (entry->copy) entry->copy_position = host_pointers().copies.insert(entry->copy->range, entry);
  }
  driver().clSetMemObjectDestructorCallback(made, forget, entry);
  return made;
}

Original original_of(std::uintptr_t address) {
  const HostPointer* const found = host_pointers().copies.find(Range::of(address, 1));
  return found ? Original{address + found->offset, found->copy} : Original{};
}

bool any_host_pointer(Range bytes) { return host_pointers().originals.find(bytes) != nullptr; }

}  // namespace clsan::layer::harsh
