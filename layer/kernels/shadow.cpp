#include "layer/kernels/shadow.h"

#include "layer/driver/call.h"
#include "layer/driver/private_event.h"

namespace clsan::layer {
namespace {

// Bounds the host's copy.
constexpr std::size_t kLargestTransfer = 4 << 20;
// Cheaper to move than to leave out.
constexpr std::size_t kSmallGap = 32 << 10;

std::vector<Range> merged(std::vector<Range> parts) {
  std::erase_if(parts, [](Range part) { return part.empty(); });
  std::ranges::sort(parts, {}, &Range::begin);
  std::vector<Range> all;
  for (const Range part : parts) {
    if (!all.empty() && part.begin <= all.back().end + kSmallGap)
      all.back() = all.back() | part;
    else
      all.push_back(part);
  }
  return all;
}

template <class Transfer>
bool transfer_all(const std::vector<Range>& parts, Transfer transfer) {
  for (const Range part : parts) {
    for (std::size_t at = part.begin; at < part.end; at += kLargestTransfer) {
      if (transfer(Range::of(at, kLargestTransfer) & part) != CL_SUCCESS) return false;
    }
  }
  return true;
}

}  // namespace

std::shared_ptr<KernelShadow> KernelShadow::take(model::Storage& storage, Purpose purpose) {
  auto shadow = std::static_pointer_cast<KernelShadow>(std::exchange(storage.kernel_shadow, nullptr));
  if (!shadow) shadow = std::make_shared<KernelShadow>();
  // The twin changes it by whole words.
  shadow->size_ = (shadow_of({0, storage.size}).end + sizeof(cl_uint) - 1) / sizeof(cl_uint) * sizeof(cl_uint);
  const Range whole{0, shadow->size_};
  const auto [serial, changed] = storage.definedness.take_changes();
  const bool is_current = shadow->buffer_ && shadow->purpose_ == purpose && shadow->serial_ + 1 == serial;
  if (!is_current) shadow->outdated_ = {whole};
  for (const Range bytes : changed) shadow->outdated_.push_back(shadow_of(bytes) & whole);
  shadow->outdated_ = merged(std::move(shadow->outdated_));
  shadow->purpose_ = purpose;
  shadow->serial_ = serial;
  for (const Range part : shadow->outdated_)
    std::ranges::copy(storage.definedness.unwritten_in(storage_of(part)), std::back_inserter(shadow->unwritten_));
  return shadow;
}

void KernelShadow::put_back(model::Storage& storage, std::shared_ptr<KernelShadow> shadow) {
  if (storage.live_objects > 0 && !storage.freed) storage.kernel_shadow = std::move(shadow);
}

bool KernelShadow::upload(Device& device) {
  if (!buffer_) buffer_ = device.buffer(size_);
  const std::vector<Range> unwritten = std::exchange(unwritten_, {});
  const rewrite::ShadowState written = purpose_ == Purpose::accesses ? rewrite::kUntouched : rewrite::kStored;
  if (!buffer_) return false;
  // A blocking write may return before another queue can see it. Asked first, since another thread can set this.
  const bool needs_finish = !PrivateEvent::waits_poll;
  const bool sent = transfer_all(std::exchange(outdated_, {}), [&](Range part) {
    const auto bytes = make_shadow(part, written, unwritten);
    return PrivateEvent::run_to_end([&](cl_bool blocking, cl_event* done) {
      return driver().clEnqueueWriteBuffer(device.queue(), buffer(), blocking, part.begin, part.size(), bytes.data(), 0,
                                           nullptr, done);
    });
  });
  return sent && (!needs_finish || driver().clFinish(device.queue()) == CL_SUCCESS);
}

bool KernelShadow::download(Device& device, std::vector<Range> parts, Touched& touched) {
  outdated_ = merged(std::move(parts));
  std::vector<std::uint8_t> bytes;
  return transfer_all(outdated_, [&](Range part) {
    bytes.resize(part.size());
    const cl_int status = PrivateEvent::run_to_end([&](cl_bool blocking, cl_event* done) {
      return driver().clEnqueueReadBuffer(device.queue(), buffer(), blocking, part.begin, part.size(), bytes.data(), 0,
                                          nullptr, done);
    });
    touched.add(part.begin, bytes);
    return status;
  });
}

}  // namespace clsan::layer
