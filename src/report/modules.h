#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

struct dl_phdr_info;

namespace clsan::report {

struct Module {
  std::string path;
  std::string build_id;

  bool operator<(const Module& other) const { return std::tie(path, build_id) < std::tie(other.path, other.build_id); }
};

// An address in a form that outlives the module's mapping.
struct CodeAddress {
  const Module* module = nullptr;  // null for generated code, whose offset is its address
  std::uintptr_t offset = 0;

  bool operator<(const CodeAddress& other) const {
    return std::tie(module, offset) < std::tie(other.module, other.offset);
  }
};

// The ELF files that are or were loaded. Not thread-safe.
class ModuleMap {
 public:
  // Catches up with dlopen and dlclose. Cheap if there was neither.
  void refresh();

  CodeAddress locate(std::uintptr_t address) const;

  // False for every module where this code is linked into the program itself.
  bool is_clsan(const Module* module) const { return module != nullptr && module == clsan_; }

 private:
  struct Segment {
    std::uintptr_t start;
    std::uintptr_t load_bias;
    const Module* module;
  };

  void add(const dl_phdr_info& loaded);

  std::set<Module> ever_loaded_;
  std::map<std::uintptr_t, Segment> code_by_end_;
  const Module* clsan_ = nullptr;
  std::uint64_t loads_and_unloads_ = 0;
};

}  // namespace clsan::report
