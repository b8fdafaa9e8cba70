// With fine-grained system SVM, a kernel may follow any address that it can get hold of, and need not declare it.
#pragma once

#include <cstddef>
#include <string_view>

namespace clsan::layer {

// Whether a parameter of this type, or the elements that it points to, are wide or opaque enough to hold addresses.
bool may_carry_addresses(std::string_view type_name);

// Whether an argument that is passed by value has a word that leads to mapped memory.
bool holds_an_address(const void* value, std::size_t size);

}  // namespace clsan::layer
