#include "report/python_frames.h"

#include <cstring>
#include <span>
#include <string_view>

#include "report/hash.h"

// Null unless the process is CPython. None of these needs the GIL.
extern "C" {
#pragma GCC visibility push(default)
[[gnu::weak]] const char* Py_GetVersion();
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] int PyCode_Addr2Line(const void* code, int instruction);
[[gnu::weak]] extern char PyCode_Type[];
[[gnu::weak]] extern char PyType_Type[];
#pragma GCC visibility pop
}

namespace clsan::report {
namespace {

constexpr int kAbsent = -1;

// Byte offsets of CPython's private fields on 64-bit Linux, named as in its headers.
struct Layout {
  std::string_view version;
  struct {
    int cframe;
    int current_frame;  // in the cframe, where there is one
  } thread;
  struct {
    int previous;
    int code;
    int owner;
    int instruction;       // a pointer into co_code_adaptive where that exists, else an index
    int instruction_size;  // the unit of that index
  } frame;
  struct {
    int firstlineno;
    int filename;
    int name;
    int linetable;
    int code_adaptive;
  } code;
  struct {
    int ascii_data;
    int compact_data;
  } string;
};

constexpr std::array<Layout, 6> kLayouts{{
    {"3.9.", {kAbsent, 24}, {24, 32, kAbsent, 104, 1}, {40, 104, 112, 120, kAbsent}, {48, 72}},
    {"3.10.", {kAbsent, 24}, {24, 32, kAbsent, 96, 2}, {40, 104, 112, 120, kAbsent}, {48, 72}},
    {"3.11.", {56, 8}, {48, 32, 69, 56, kAbsent}, {72, 112, 120, 136, 184}, {48, 72}},
    {"3.12.", {56, 0}, {8, 0, 70, 56, kAbsent}, {68, 112, 120, 136, 192}, {40, 56}},
    {"3.13.", {kAbsent, 72}, {8, 0, 70, 56, kAbsent}, {68, 112, 120, 136, 200}, {40, 56}},
    {"3.14.", {kAbsent, 72}, {8, 0, 74, 56, kAbsent}, {68, 112, 120, 136, 208}, {40, 56}},
}};

// The same in all of these versions.
constexpr int kObjectType = 8;
constexpr int kObjectLength = 16;
constexpr int kBytesData = 32;
constexpr int kStringState = 32;
constexpr char kFirstInternalOwner = 3;  // frames that the interpreter puts in for itself
constexpr std::uintptr_t kReferenceTagBits = 3;

template <typename T = const char*>
T field(const void* object, int offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

const Layout* find_layout() {
  if (sizeof(void*) != 8 || Py_GetVersion == nullptr || PyCode_Addr2Line == nullptr) return nullptr;
  // Free-threaded and reference-tracing builds have longer object headers.
  if (field(PyCode_Type, kObjectType) != PyType_Type) return nullptr;
  std::string_view version = Py_GetVersion();
  version = version.substr(0, version.find(' '));
  const bool is_prerelease = version.find_first_of("abc") != std::string_view::npos;
  for (const Layout& layout : kLayouts)
    if (version.starts_with(layout.version) && !is_prerelease) return &layout;
  return nullptr;
}

const Layout* running_layout() {
  static const Layout* const layout = find_layout();
  return layout;
}

struct Characters {
  std::string_view bytes;
  unsigned width = 1;
};

Characters characters_of(const char* string) {
  const auto state = field<unsigned>(string, kStringState);
  const unsigned width = (state >> 2U) & 7U;
  const bool compact = (state & 32U) != 0;
  const bool ascii = (state & 64U) != 0;
  if (!compact) return {"?"};
  const auto& offsets = running_layout()->string;
  return {
      {string + (ascii ? offsets.ascii_data : offsets.compact_data), field<std::size_t>(string, kObjectLength) * width},
      width};
}

void append_utf8(std::string& out, std::uint32_t character) {
  const bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;  // of a file name that is not UTF-8
  if (character < 0x80 || is_escaped_byte) return out.push_back(static_cast<char>(character));
  unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>((0xff80U >> following) | (character >> (6 * following))));
  while (following-- > 0) out.push_back(static_cast<char>(0x80U | ((character >> (6 * following)) & 0x3fU)));
}

std::string to_utf8(const char* string) {
  const auto [bytes, width] = characters_of(string);
  std::string utf8;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::uint32_t character = 0;
    std::memcpy(&character, &bytes[at], width);
    append_utf8(utf8, character);
  }
  return utf8;
}

int instruction_of(const char* frame, const char* code, const Layout& layout) {
  if (layout.code.code_adaptive == kAbsent)
    return field<int>(frame, layout.frame.instruction) * layout.frame.instruction_size;
  return static_cast<int>(field(frame, layout.frame.instruction) - (code + layout.code.code_adaptive));
}

}  // namespace

const void* current_python_thread() {
  if (PyGILState_GetThisThreadState == nullptr) return nullptr;
  // Finalisation clears this flag, then frees the states of threads that may still be running.
  return Py_IsInitialized() != 0 ? PyGILState_GetThisThreadState() : nullptr;
}

PythonStack::PythonStack(const void* thread) {
  if (thread == nullptr || running_layout() == nullptr) return;
  const Layout& layout = *running_layout();
  const void* holder = layout.thread.cframe == kAbsent ? thread : field(thread, layout.thread.cframe);
  if (holder == nullptr) return;
  for (const char* frame = field(holder, layout.thread.current_frame); frame != nullptr && depth_ < calls_.size();
       frame = field(frame, layout.frame.previous)) {
    if (layout.frame.owner != kAbsent && field<char>(frame, layout.frame.owner) >= kFirstInternalOwner) continue;
    const auto* code =
        reinterpret_cast<const char*>(field<std::uintptr_t>(frame, layout.frame.code) & ~kReferenceTagBits);
    if (code != nullptr && field(code, kObjectType) == PyCode_Type)
      calls_[depth_++] = {code, instruction_of(frame, code, layout)};
  }
}

// By content, since code objects are freed and others take their addresses.
std::uint64_t PythonStack::hash() const {
  std::uint64_t sum = 0;
  for (const auto& [code, instruction] : std::span(calls_.data(), depth_)) {
    const auto& offsets = running_layout()->code;
    const char* lines = field(code, offsets.linetable);
    sum = mix(mix(sum, instruction), field<int>(code, offsets.firstlineno));
    sum = mix(sum, hash_bytes(characters_of(field(code, offsets.filename)).bytes));
    sum = mix(sum, hash_bytes(characters_of(field(code, offsets.name)).bytes));
    sum = mix(sum, hash_bytes({lines + kBytesData, field<std::size_t>(lines, kObjectLength)}));
  }
  return sum;
}

std::vector<PythonFrame> PythonStack::frames() const {
  std::vector<PythonFrame> frames;
  for (const auto& [code, instruction] : std::span(calls_.data(), depth_)) {
    const auto& offsets = running_layout()->code;
    frames.push_back({to_utf8(field(code, offsets.name)), to_utf8(field(code, offsets.filename)),
                      std::max(PyCode_Addr2Line(code, instruction), 0)});
  }
  return frames;
}

}  // namespace clsan::report
