// A random correct program. Being properly ordered, it must act as if each step ran at once, so plain copies of all
// its memory predict every byte that the host loads.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "generator/dice.h"
#include "generator/schedule.h"
#include "support/device.h"

class RandomProgram {
 public:
  RandomProgram(const Device& cl, cl_kernel add_to_bytes, std::uint64_t seed);
  ~RandomProgram();

  // Returns a hash of all that the host loaded.
  std::uint64_t run();

  // Runs up to a host access that needs a wait, and makes it without. Prints the rules that may name this bug.
  // False if the program has no such access.
  bool run_with_one_wait_removed();

 private:
  using Byte = unsigned char;

  // Memory that the host can address: a block of its own, or a live map.
  struct Region {
    Byte* real;
    Byte* expected;
    size_t bytes;
    bool writable = true;
  };
  struct Block {
    void* allocation;
    std::vector<Byte> expected;
    Region region;
  };
  struct Buffer {
    cl_mem handle = nullptr;
    Byte* storage = nullptr;  // with CL_MEM_USE_HOST_PTR
    std::vector<Byte> expected;
    const Region* map = nullptr;
  };

  size_t some_size();
  size_t some_length(size_t limit);
  Region* some_region(bool writable);
  Buffer* some_unmapped_buffer();
  void add_block();
  void add_buffer();

  void step();
  void transfer(bool to_host);
  void transfer_in_place();
  void compute();
  void map_or_unmap();
  void unmap(Buffer& buffer);
  void access_from_host();
  bool access_without_waiting();
  void load(const Byte* real, const Byte* expected, size_t bytes);
  void store(Byte* real, Byte* expected, size_t bytes);
  void wind_down();

  const Device& cl_;
  cl_kernel add_to_bytes_;
  Dice dice_;
  Schedule schedule_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<std::unique_ptr<Region>> maps_;  // past ones too, so that each has its own address
  std::vector<Region*> regions_;
  std::uint64_t hash_ = 0;
};
