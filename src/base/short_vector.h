#pragma once

#include <boost/container/options.hpp>
#include <boost/container/vector.hpp>
#include <cstdint>

namespace clsan {

// A vector that is two words large. A pending command has several, and most are empty.
template <class T>
using ShortVector =
    boost::container::vector<T, void, boost::container::vector_options_t<boost::container::stored_size<std::uint32_t>>>;

}  // namespace clsan
