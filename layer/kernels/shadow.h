#pragma once

#include "layer/kernels/device.h"
#include "layer/kernels/shadow_bytes.h"
#include "model/objects.h"

namespace clsan::layer {

// The device's record of what a launch does to each byte of one storage. The model owns the definedness: between
// launches this is only kept so that the next need not upload all of it.
class KernelShadow {
 public:
  enum class Purpose : std::uint8_t {
    definedness,  // written bytes start as stored, so that most accesses leave no trace and cost little
    accesses,
  };

  // These two need the checker's lock. One launch at a time has the shadow.
  static std::shared_ptr<KernelShadow> take(model::Storage& storage, Purpose purpose);
  static void put_back(model::Storage& storage, std::shared_ptr<KernelShadow> shadow);

  // These two block, and are false if the driver refuses.
  bool upload(Device& device);
  // `parts` are in bytes of shadow.
  bool download(Device& device, std::vector<Range> parts, Touched& touched);

  cl_mem buffer() const { return buffer_.get(); }
  Purpose purpose() const { return purpose_; }

 private:
  Owned<cl_mem> buffer_;
  std::size_t size_ = 0;
  Purpose purpose_ = Purpose::definedness;
  std::uint64_t serial_ = 0;
  std::vector<Range> outdated_;   // in bytes of shadow
  std::vector<Range> unwritten_;  // in bytes of storage, where it is outdated
};

}  // namespace clsan::layer
