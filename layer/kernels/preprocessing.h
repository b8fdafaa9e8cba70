#pragma once

#include "layer/kernels/device.h"
#include "rewrite/protocol.h"

namespace clsan::layer {

using Headers = std::map<std::string, std::string>;

// The source as the device's compiler sees it now, while its headers are there. Throws Unchecked.
rewrite::Unit preprocess(Device& device, const std::string& text, const Headers& headers, const std::string& options);

// What the driver gets for a twin, or for a question about its macros.
std::string options_for_driver(const std::vector<std::string>& options);

}  // namespace clsan::layer
