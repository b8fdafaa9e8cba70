#include "report/modules.h"

#include <link.h>

#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>

#include "report/paths.h"

namespace clsan::report {
namespace {

std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned byte : bytes) hex.append({kDigits[byte / 16], kDigits[byte % 16]});
  return hex;
}

std::string build_id_of(const dl_phdr_info& loaded) {
  for (const auto& header : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
    if (header.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const unsigned char*>(loaded.dlpi_addr + header.p_vaddr);
    const std::size_t alignment = header.p_align == 8 ? 8 : 4;
    const auto padded = [&](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const std::size_t name = at + sizeof note;
      const std::size_t description = padded(name + note.n_namesz);
      if (description + note.n_descsz > header.p_memsz) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && std::memcmp(notes + name, "GNU", 4) == 0)
        return to_hex({notes + description, note.n_descsz});
      at = padded(description + note.n_descsz);
    }
  }
  return {};
}

bool is_main_program(const dl_phdr_info& loaded) { return *loaded.dlpi_name == '\0'; }

std::string path_of(const dl_phdr_info& loaded) {
  std::error_code ignored;
  if (is_main_program(loaded)) return std::filesystem::read_symlink("/proc/self/exe", ignored);
  return absolute_path(loaded.dlpi_name);
}

}  // namespace

void ModuleMap::refresh() {
  struct Pass {
    ModuleMap& map;
    bool first = true;
  } pass{*this};
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* data) {
        auto& [map, first] = *static_cast<Pass*>(data);
        if (first) {
          const std::uint64_t changes = loaded->dlpi_adds + loaded->dlpi_subs;
          if (changes == map.loads_and_unloads_) return 1;
          map.loads_and_unloads_ = changes;
          map.code_by_end_.clear();
          first = false;
        }
        map.add(*loaded);
        return 0;
      },
      &pass);
}

void ModuleMap::add(const dl_phdr_info& loaded) {
  const Module* module = &*ever_loaded_.insert({path_of(loaded), build_id_of(loaded)}).first;
  const auto own_code = reinterpret_cast<std::uintptr_t>(&build_id_of);
  for (const auto& header : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0) continue;
    const std::uintptr_t start = loaded.dlpi_addr + header.p_vaddr;
    const std::uintptr_t end = start + header.p_memsz;
    code_by_end_[end] = {start, loaded.dlpi_addr, module};
    if (start <= own_code && own_code < end && !is_main_program(loaded)) clsan_ = module;
  }
}

CodeAddress ModuleMap::locate(std::uintptr_t address) const {
  const auto found = code_by_end_.upper_bound(address);
  if (found == code_by_end_.end() || address < found->second.start) return {nullptr, address};
  return {found->second.module, address - found->second.load_bias};
}

}  // namespace clsan::report
