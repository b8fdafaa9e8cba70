#include "support/host_memory.h"

#include <sys/mman.h>

namespace {

// Aligned for an int and for nothing larger.
constexpr size_t kOddOffset = 1004;

struct Arena {
  char* next;
  size_t left;

  void* take(size_t bytes) {
    CHECK(kOddOffset + bytes <= left);
    char* start = next + kOddOffset;
    next = start + bytes;
    left -= kOddOffset + bytes;
    return start;
  }
};

alignas(int) char global_bytes[8 * kBytes];
Arena global_arena = {global_bytes, sizeof global_bytes};
Arena stack_arena;
const char* chosen_kind;

void* map_pages(size_t bytes, int flags, int file) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  CHECK(pages != MAP_FAILED);
  return pages;
}

void* map_file(size_t bytes, int flags) {
  const int file = scratch_file();
  CHECK(ftruncate(file, static_cast<off_t>(bytes)) == 0);
  return map_pages(bytes, flags, file);
}

void* allocate(const Device& cl, size_t bytes) {
  const auto is = [](const char* kind) { return std::strcmp(chosen_kind, kind) == 0; };
  if (is("heap")) return std::malloc(bytes);
  if (is("interior")) {
    const size_t room = bytes + 2 * kOddOffset;
    return Arena{static_cast<char*>(std::malloc(room)), room}.take(bytes);
  }
  if (is("global")) return global_arena.take(bytes);
  if (is("stack")) return stack_arena.take(bytes);
  if (is("pages")) return map_pages(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (is("shared_file")) return map_file(bytes, MAP_SHARED);
  if (is("private_file")) return map_file(bytes, MAP_PRIVATE);
  CHECK(is("pinned"));
  return cl.map(cl.blank_buffer(bytes, CL_MEM_ALLOC_HOST_PTR), kReadWrite, {.on = cl.new_queue(), .bytes = bytes});
}

int* filled(void* memory, int value, size_t bytes) {
  set_all(static_cast<int*>(memory), value, bytes / sizeof(int));
  return static_cast<int*>(memory);
}

}  // namespace

void choose_host_memory(const char* kind, char* stack, size_t stack_bytes) {
  chosen_kind = kind;
  stack_arena = {stack, stack_bytes};
}

int* host_ints(const Device& cl, int value, size_t bytes) { return filled(allocate(cl, bytes), value, bytes); }

int* heap_ints(int value, size_t bytes) { return filled(std::malloc(bytes), value, bytes); }

int* page_ints(int value, size_t bytes) {
  return filled(map_pages(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1), value, bytes);
}

int scratch_file() {
  std::FILE* file = std::tmpfile();
  CHECK(file != nullptr);
  return fileno(file);
}
