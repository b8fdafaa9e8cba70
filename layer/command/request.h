#pragma once

#include <optional>

#include "base/prefetch.h"
#include "layer/checker/checker.h"
#include "rules/clauses.h"

namespace clsan::layer {

namespace clause = rules::clause;

// One of the API's arrays of three sizes, read before the lock is taken.
using Triple = std::optional<Extent>;
inline Triple triple(const std::size_t* values) {
  return values ? Triple({values[0], values[1], values[2]}) : std::nullopt;
}

struct Rect {
  Triple origin;
  Triple region;
  std::size_t row_pitch;
  std::size_t slice_pitch;
};

enum class Use { read, write };

// Turns the arguments of a call into the accesses of its Command. Arguments that cannot be right leave a flaw,
// and those that make no sense leave no access: the driver should refuse them.
class Request {
 public:
  Request(model::Command& command, Findings& out) : command(command), out(out) {}

  // Null for a handle that clsan never saw or that is stale, which it reports.
  const model::ObjectPtr& object(cl_mem handle);

  void buffer(cl_mem handle, std::size_t offset, std::size_t size, Use use);
  void rect(cl_mem handle, const Rect& rect, Use use);
  std::optional<model::ImageLayout> image(cl_mem handle, const Triple& origin, const Triple& region, Use use);

  // The buffer's side of a copy to or from an image.
  void pixels(cl_mem handle, std::size_t offset, const std::optional<model::ImageLayout>& image, const Triple& region,
              Use use);

  // False if the pointer is in no SVM block.
  bool svm(const void* pointer, std::size_t size, Use use);

  void host(const void* pointer, std::size_t size, Use use);
  void host(const void* pointer, const Rect& rect, Use use);
  void host_pixels(const void* pointer, const std::optional<model::ImageLayout>& image, const Rect& rect, Use use);

  // Some of the object's bytes, as a kernel uses them.
  void whole(const model::ObjectPtr& object, model::Certainty reads, model::Certainty writes);

  // A flaw that does not keep the command from being described.
  void forbid(bool condition, const model::Clause& flaw) {
    if (condition && !first_flaw) first_flaw = &flaw;
  }
  // For a fill of `size` bytes from the offset or address `start`.
  void pattern(const void* pattern, std::size_t pattern_size, std::uintptr_t start, std::size_t size);

  model::Command& command;
  Findings& out;
  model::Model& model = checker().model;
  const model::Clause* first_flaw = nullptr;  // why the driver should refuse the command

 private:
  void use_opaque(const model::MemObject& object);
  model::Access& add_access(const model::ObjectPtr& object, const Footprint& bytes);
  void add(const model::ObjectPtr& object, const Footprint& bytes, Use use);
  void add_host(const Footprint& bytes, Use use);
  bool has_region(const Triple& origin, const Triple& region);
  Footprint footprint(std::uintptr_t base, const Rect& rect);
  void reject(const model::Clause& flaw);

  bool makes_sense_ = true;
};

// Reports a stale handle. Null for that, and for one that clsan never saw.
template <class T>
const std::shared_ptr<T>& live(const model::Handles<T>& handles, const void* handle, const model::Origin& use,
                               Findings& out) {
  const std::shared_ptr<T>& object = handles.find(handle);
  prefetch(object.get());
  if (!object || !object->dangling()) return object;
  rules::check_handle(*object, name_of(*object), use, out);
  return handles.none();
}

// Null stands for a context that clsan does not know.
inline bool differ(const void* context, const void* other) { return context && other && context != other; }

// As far as a region of an image can reach on the host, whatever its format.
Range most_of_an_image(const void* pointer, const Rect& rect);

// The known heap or SVM block that holds the address.
Range block_at(std::uintptr_t address);

}  // namespace clsan::layer
