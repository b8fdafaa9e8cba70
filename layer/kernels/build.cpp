#include "layer/kernels/build.h"

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"
#include "layer/kernels/cache.h"

namespace clsan::layer {
namespace {

CacheEntry source_entry(std::string_view binary) { return {"source", {binary}}; }

}  // namespace

BuildPtr Build::of_source(std::shared_ptr<Device> device, std::shared_ptr<const std::string> text, Headers headers,
                          std::string options) {
  auto make = [device, text = std::move(text), headers = std::move(headers), options = std::move(options)] {
    return rewrite::Program{{preprocess(*device, *text, headers, options)}};
  };
  return std::make_shared<Build>(std::move(device), std::move(make));
}

BuildPtr Build::of_link(std::shared_ptr<Device> device, std::vector<BuildPtr> inputs, std::string options) {
  return std::make_shared<Build>(std::move(device), [inputs = std::move(inputs), options = std::move(options)] {
    rewrite::Program linked{.link_options = options};
    for (const BuildPtr& input : inputs) {
      if (!input) throw Unchecked("a part of its program has no source");
      std::ranges::copy(input->program().units, std::back_inserter(linked.units));
    }
    return linked;
  });
}

BuildPtr Build::of_binary(std::shared_ptr<Device> device, std::string_view binary) {
  return std::make_shared<Build>(std::move(device), [entry = source_entry(binary)] {
    std::optional<rewrite::Program> program = entry.load_as<rewrite::Program>();
    if (!program)
      throw Unchecked("its binary was not made under --kernels; if the program caches it, clear that cache");
    return std::move(*program);
  });
}

const rewrite::Program& Build::program() {
  read_sources();
  if (const auto* problem = std::get_if<Unchecked>(&program_)) throw *problem;
  return std::get<rewrite::Program>(program_);
}

void Build::read_sources() {
  const std::lock_guard lock(mutex_);
  if (!make_) return;
  try {
    program_ = make_();
  } catch (const Unchecked& problem) {
    program_ = problem;
  }
  make_ = nullptr;
}

void Build::remember_binary(std::string_view binary) {
  read_sources();
  if (const auto* program = std::get_if<rewrite::Program>(&program_))
    source_entry(binary).store(rewrite::encode(*program));
}

std::shared_ptr<Twin> Build::ready_twin(const std::string& kernel) const {
  const Checker::Lock lock(checker());
  const auto found = twins_.find(kernel);
  if (found == twins_.end()) return nullptr;
  if (const auto* problem = std::get_if<Unchecked>(&found->second)) throw *problem;
  return std::get<std::shared_ptr<Twin>>(found->second);
}

std::shared_ptr<Twin> Build::twin(const std::string& kernel) {
  if (std::shared_ptr<Twin> ready = ready_twin(kernel)) return ready;
  const std::lock_guard making(mutex_);
  if (std::shared_ptr<Twin> ready = ready_twin(kernel)) return ready;
  std::variant<std::shared_ptr<Twin>, Unchecked> made;
  try {
    made = std::make_shared<Twin>(device_, program(), kernel);
  } catch (const Unchecked& problem) {
    made = problem;
  }
  checker().transact([&](Findings&) { twins_.emplace(kernel, std::move(made)); });
  return ready_twin(kernel);
}

BuildPtr build_for(const Builds& builds, cl_device_id device) {
  for (; device;
       device = query<cl_device_id>(driver().clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE).value_or(nullptr)) {
    if (const auto found = builds.find(device); found != builds.end()) return found->second;
  }
  return nullptr;
}

}  // namespace clsan::layer
