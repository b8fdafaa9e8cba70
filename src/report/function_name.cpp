#include "report/function_name.h"

#include <string_view>

// The demangler of the static C++ runtime. Unlike __cxa_demangle, it does not call malloc.
extern "C" int __gcclibcxx_demangle_callback(const char* symbol, void (*append)(const char*, std::size_t, void*),
                                             void* out);

namespace clsan::report {
namespace {

std::string_view without_parameters(std::string_view signature) {
  int depth = 0;
  for (std::size_t end = signature.rfind(')') + 1; end > 0; --end) {
    if (signature[end - 1] == ')') ++depth;
    if (signature[end - 1] == '(' && --depth == 0) return signature.substr(0, end - 1);
  }
  return signature;
}

// Only templates have one.
std::string_view without_return_type(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    const bool starts_word = at == start || name[at - 1] == ':';
    if (depth == 0 && starts_word && rest.starts_with("operator")) break;
    if (std::string_view("<({").find(name[at]) != std::string_view::npos) ++depth;
    if (std::string_view(">)}").find(name[at]) != std::string_view::npos) --depth;
    // "f() const::{lambda()#1}" is all name.
    if (depth == 0 && name[at] == ' ' && !rest.starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

}  // namespace

std::string function_name(const char* symbol) {
  const std::string_view text = symbol;
  if (text.find('<') != std::string_view::npos) return symbol;  // from debug information, and not mangled
  std::string plain(text.substr(0, text.find('.')));
  if (!plain.starts_with("_Z")) return plain;
  std::string signature;
  const auto append = [](const char* piece, std::size_t size, void* out) {
    static_cast<std::string*>(out)->append(piece, size);
  };
  if (__gcclibcxx_demangle_callback(plain.c_str(), append, &signature) != 0) return plain;
  return std::string(without_return_type(without_parameters(signature)));
}

}  // namespace clsan::report
