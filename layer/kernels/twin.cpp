#include "layer/kernels/twin.h"

#include "layer/checker/checker.h"
#include "layer/kernels/cache.h"
#include "layer/kernels/helper.h"
#include "layer/kernels/preprocessing.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxSpare = 8;

rewrite::Twin rewrite_kernel(const rewrite::Job& job, const std::string& encoded_job) {
  const CacheEntry entry("twin", {helper_identity(), encoded_job});
  std::optional<rewrite::Twin> twin = entry.load_as<rewrite::Twin>();
  if (!twin) {
    twin = ask_helper<rewrite::Twin>("twin", job);
    entry.store(rewrite::encode(*twin));
  }
  if (!twin->problem.empty()) throw Unchecked(twin->problem);
  return std::move(*twin);
}

}  // namespace

Twin::Twin(std::shared_ptr<Device> on, const rewrite::Program& program, const std::string& kernel)
    : device(std::move(on)), name(kernel) {
  const rewrite::Job job{program, kernel, device->address_bits};
  const std::string encoded_job = rewrite::encode(job);
  description = rewrite_kernel(job, encoded_job);
  if (description.sites.size() > device->max_sites)
    throw Unchecked(fmt::format("the driver would take too long to compile over {} checks", device->max_sites));
  // rusticl compiles those that its optimiser can trace to one address space. In a twin it cannot, and crashes.
  if (description.uses_generic && !device->has_generic_pointers)
    throw Unchecked("it uses generic pointers, which the device does not support");
  const std::vector<std::string> sources = std::move(description.sources);
  std::vector<std::string> options;
  options.reserve(program.units.size());
  for (const rewrite::Unit& unit : program.units) options.push_back(options_for_driver(unit.options));

  const CacheEntry entry("binary", {helper_identity(), encoded_job, device->identity});
  if (const std::optional<std::string> binary = entry.load()) program_ = device->load(*binary, options.at(0));
  if (program_) return;
  program_ = device->build(sources, options, program.link_options);
  if (const std::string binary = device->binary_of(program_.get()); !binary.empty()) entry.store(binary);
}

Twin::Instance Twin::take() {
  Instance instance;
  checker().transact([&](Findings&) {
    if (spare_.empty()) return;
    instance = std::move(spare_.back());
    spare_.pop_back();
  });
  if (!instance.report || ++instance.stamp == 0) {
    const rewrite::ReportLayout layout(description.parameters.size(), description.sites.size(),
                                       description.scratch_size);
    instance.report = device->buffer(layout.size, std::vector<char>(layout.size).data());
    instance.stamp = 1;
  }
  if (!instance.kernel) instance.kernel = own(driver().clCreateKernel(program_.get(), name.c_str(), nullptr));
  if (!instance.kernel || !instance.report) throw Unchecked("the driver has no memory for its twin");
  return instance;
}

void Twin::put_back(Instance instance) {
  const Checker::Lock lock(checker());
  if (spare_.size() < kMaxSpare) spare_.push_back(std::move(instance));
}

}  // namespace clsan::layer
