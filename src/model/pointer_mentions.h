#pragma once

#include "model/kernel_declarations.h"
#include "model/kernel_source.h"

namespace clsan::model {

// What becomes of a pointer at one place where a function names it.
struct Mention {
  Token pointer;
  PointerUse use = PointerUse::unused;  // of the memory, on the spot
  Token assigned_to;                    // another of the function's pointers
  Token passed_to;                      // a function
  std::size_t argument = 0;
  bool plainly_stores = false;  // or updates, and under no #if that the function is not under
};

// For the function's pointer parameters and `locals`.
std::vector<Mention> find_mentions(const Source& source, const Declarations& declared, const Function& function,
                                   const std::vector<Pointer>& locals);

}  // namespace clsan::model
