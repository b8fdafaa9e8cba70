#pragma once

#include <functional>
#include <variant>

#include "layer/kernels/preprocessing.h"
#include "layer/kernels/twin.h"

namespace clsan::layer {

class Build;
using BuildPtr = std::shared_ptr<Build>;

// What a program was built from for one device, and the twins of its kernels. The work is done at the first need.
class Build {
 public:
  static BuildPtr of_source(std::shared_ptr<Device> device, std::shared_ptr<const std::string> text, Headers headers,
                            std::string options);
  // A null input is one whose source is not known.
  static BuildPtr of_link(std::shared_ptr<Device> device, std::vector<BuildPtr> inputs, std::string options);
  static BuildPtr of_binary(std::shared_ptr<Device> device, std::string_view binary);

  Build(std::shared_ptr<Device> device, std::function<rewrite::Program()> make)
      : device_(std::move(device)), make_(std::move(make)) {}

  // Reads the headers, which the program may remove once it has built.
  void read_sources();
  // So that of_binary() finds the source, in later runs too.
  void remember_binary(std::string_view binary);

  // Both throw Unchecked.
  std::shared_ptr<Twin> twin(const std::string& kernel);
  // Null if it would have to be made.
  std::shared_ptr<Twin> ready_twin(const std::string& kernel) const;

 private:
  const rewrite::Program& program();

  const std::shared_ptr<Device> device_;
  std::recursive_mutex mutex_;  // held while something is made
  std::function<rewrite::Program()> make_;
  std::variant<std::monostate, rewrite::Program, Unchecked> program_;
  std::map<std::string, std::variant<std::shared_ptr<Twin>, Unchecked>> twins_;  // under the checker's lock
};

using Builds = std::map<cl_device_id, BuildPtr>;

// Also for a sub-device of a device that the program was built for. Null if there is none.
BuildPtr build_for(const Builds& builds, cl_device_id device);

}  // namespace clsan::layer
