#include "generator/random_program.h"

#include <algorithm>

#define EVENTS_OF(slot) (slot).waits, (slot).wait_list, (slot).done

namespace {

constexpr size_t kSteps = 120;

}  // namespace

RandomProgram::RandomProgram(const Device& cl, cl_kernel add_to_bytes, std::uint64_t seed)
    : cl_(cl), add_to_bytes_(add_to_bytes), dice_(seed), schedule_(cl, dice_) {
  for (size_t count = dice_.between(1, 4); count > 0; --count) add_block();
  for (size_t count = dice_.between(2, 5); count > 0; --count) add_buffer();
}

RandomProgram::~RandomProgram() {
  for (const auto& buffer : buffers_) {
    CHECK_CL(clReleaseMemObject(buffer->handle));
    std::free(buffer->storage);
  }
  for (const auto& block : blocks_) std::free(block->allocation);
}

std::uint64_t RandomProgram::run() {
  for (size_t count = 0; count < kSteps; ++count) step();
  wind_down();
  for (const auto& block : blocks_) load(block->region.real, block->region.expected, block->region.bytes);
  for (const auto& buffer : buffers_) {
    std::vector<Byte> contents(buffer->expected.size());
    cl_.read(buffer->handle, contents.data(), {.bytes = contents.size()});
    load(contents.data(), buffer->expected.data(), contents.size());
  }
  return hash_;
}

bool RandomProgram::run_with_one_wait_removed() {
  for (size_t count = dice_.below(kSteps / 2); count > 0; --count) step();
  bool removed = false;
  for (size_t count = 0; count < kSteps && !removed; ++count) {
    step();
    removed = access_without_waiting();
  }
  wind_down();
  return removed;
}

size_t RandomProgram::some_size() { return dice_.one_in(4) ? dice_.between(1, 6000) : dice_.between(30'000, 400'000); }

size_t RandomProgram::some_length(size_t limit) {
  if (dice_.one_in(4)) return limit;
  return dice_.between(1, dice_.one_in(4) ? std::min<size_t>(limit, 64) : limit);
}

RandomProgram::Region* RandomProgram::some_region(bool writable) {
  Region* region = dice_.pick(regions_);
  return region->writable || !writable ? region : nullptr;
}

RandomProgram::Buffer* RandomProgram::some_unmapped_buffer() {
  Buffer* buffer = dice_.pick(buffers_).get();
  return buffer->map ? nullptr : buffer;
}

void RandomProgram::add_block() {
  const size_t bytes = some_size();
  const size_t skipped = dice_.one_in(2) ? 0 : dice_.below(kPage);
  Block& block = *blocks_.emplace_back(std::make_unique<Block>());
  block.allocation = std::malloc(skipped + bytes);
  block.expected.resize(bytes);
  block.region = {static_cast<Byte*>(block.allocation) + skipped, block.expected.data(), bytes};
  store(block.region.real, block.region.expected, bytes);
  regions_.push_back(&block.region);
}

void RandomProgram::add_buffer() {
  const size_t bytes = some_size();
  Buffer& buffer = *buffers_.emplace_back(std::make_unique<Buffer>());
  auto* contents = static_cast<Byte*>(std::malloc(bytes));
  buffer.expected.resize(bytes);
  store(contents, buffer.expected.data(), bytes);
  if (dice_.one_in(3)) {
    buffer.storage = contents;
    buffer.handle = cl_.buffer_over(contents, bytes);
    return;
  }
  const cl_mem_flags flags = CL_MEM_COPY_HOST_PTR | (dice_.one_in(2) ? CL_MEM_ALLOC_HOST_PTR : 0);
  buffer.handle = clCreateBuffer(cl_.context, flags, bytes, contents, nullptr);
  std::free(contents);
}

void RandomProgram::step() {
  const size_t choice = dice_.below(20);
  if (choice < 5) return transfer(true);
  if (choice < 9) return transfer(false);
  if (choice < 10) return transfer_in_place();
  if (choice < 13) return compute();
  if (choice < 16) return map_or_unmap();
  if (choice < 17) return schedule_.enqueue_barrier();
  access_from_host();
}

void RandomProgram::transfer(bool to_host) {
  Buffer* buffer = some_unmapped_buffer();
  Region* region = some_region(to_host);
  if (!buffer || !region) return;
  const size_t span = some_length(std::min(buffer->expected.size(), region->bytes));
  const size_t offset = dice_.below(buffer->expected.size() - span + 1);
  Touch host = {region, to_host, dice_.below(region->bytes - span + 1), span};
  host.rule = to_host ? "read-not-ready" : "write-source-modified";
  size_t pitch = 0;
  if (span >= 64 && dice_.one_in(4)) {
    host.rows = dice_.between(2, 16);
    host.pitch = span / host.rows;
    host.width = dice_.between(1, host.pitch);
    pitch = dice_.between(host.width, host.pitch);
  }

  for (size_t row = 0; row < host.rows; ++row) {
    Byte* in_host = region->expected + host.offset + row * host.pitch;
    Byte* in_buffer = buffer->expected.data() + offset + row * pitch;
    std::memcpy(to_host ? in_host : in_buffer, to_host ? in_buffer : in_host, host.width);
  }

  Byte* pointer = region->real + host.offset;
  const size_t origin[3] = {offset, 0, 0};
  const size_t corner[3] = {};
  const size_t size[3] = {host.width, host.rows, 1};
  schedule_.enqueue({host, {buffer, !to_host}}, true, [&](const Slot& at) {
    const auto linear = [&](auto call) {
      return call(at.queue, buffer->handle, at.blocking, offset, span, pointer, EVENTS_OF(at));
    };
    const auto rect = [&](auto call) {
      return call(at.queue, buffer->handle, at.blocking, origin, corner, size, pitch, 0, host.pitch, 0, pointer,
                  EVENTS_OF(at));
    };
    if (host.rows == 1) {
      CHECK_CL(to_host ? linear(clEnqueueReadBuffer) : linear(clEnqueueWriteBuffer));
    } else {
      CHECK_CL(to_host ? rect(clEnqueueReadBufferRect) : rect(clEnqueueWriteBufferRect));
    }
  });
}

// An in-place transfer must have its buffer to itself, as a writer does.
void RandomProgram::transfer_in_place() {
  Buffer* buffer = some_unmapped_buffer();
  if (!buffer || !buffer->storage) return;
  const size_t bytes = some_length(buffer->expected.size());
  const size_t offset = dice_.below(buffer->expected.size() - bytes + 1);
  const Touch whole = {buffer, true};
  Byte* pointer = buffer->storage + offset;
  if (dice_.one_in(2)) {
    schedule_.clear_the_way(whole);
    store(pointer, buffer->expected.data() + offset, bytes);
    schedule_.enqueue({whole}, true, [&](const Slot& at) {
      CHECK_CL(clEnqueueWriteBuffer(at.queue, buffer->handle, at.blocking, offset, bytes, pointer, EVENTS_OF(at)));
    });
    return;
  }
  schedule_.enqueue({whole}, true, [&](const Slot& at) {
    CHECK_CL(clEnqueueReadBuffer(at.queue, buffer->handle, at.blocking, offset, bytes, pointer, EVENTS_OF(at)));
  });
  schedule_.clear_the_way(whole);
  load(pointer, buffer->expected.data() + offset, bytes);
}

void RandomProgram::compute() {
  Buffer* to = some_unmapped_buffer();
  Buffer* from = dice_.pick(buffers_).get();
  if (!to) return;
  const bool copies = from != to && !(from->map && from->map->writable);
  const size_t bytes = some_length(std::min(to->expected.size(), copies ? from->expected.size() : SIZE_MAX));
  const size_t offset = dice_.below(to->expected.size() - bytes + 1);
  Byte* expected = to->expected.data() + offset;
  const auto value = static_cast<Byte>(dice_.below(256));

  if (copies) {
    std::memcpy(expected, from->expected.data(), bytes);
    schedule_.enqueue({{to, true}, {from, false}}, false, [&](const Slot& at) {
      CHECK_CL(clEnqueueCopyBuffer(at.queue, from->handle, to->handle, 0, offset, bytes, EVENTS_OF(at)));
    });
  } else if (dice_.one_in(2)) {
    std::memset(expected, value, bytes);
    schedule_.enqueue({{to, true}}, false, [&](const Slot& at) {
      CHECK_CL(clEnqueueFillBuffer(at.queue, to->handle, &value, 1, offset, bytes, EVENTS_OF(at)));
    });
  } else {
    // llvmpipe cuts long loops short.
    const cl_uint4 job = {{static_cast<cl_uint>(offset), static_cast<cl_uint>(std::min<size_t>(bytes, 9000)), value}};
    for (size_t i = 0; i < job.s[1]; ++i) expected[i] += value;
    const size_t one = 1;
    CHECK_CL(clSetKernelArg(add_to_bytes_, 0, sizeof to->handle, &to->handle));
    CHECK_CL(clSetKernelArg(add_to_bytes_, 1, sizeof job, &job));
    schedule_.enqueue({{to, true}}, false, [&](const Slot& at) {
      CHECK_CL(clEnqueueNDRangeKernel(at.queue, add_to_bytes_, 1, nullptr, &one, &one, EVENTS_OF(at)));
    });
  }
}

void RandomProgram::map_or_unmap() {
  Buffer& buffer = *dice_.pick(buffers_);
  if (buffer.map) return unmap(buffer);
  const size_t bytes = some_length(buffer.expected.size());
  const size_t offset = dice_.below(buffer.expected.size() - bytes + 1);
  const bool writable = !dice_.one_in(3);
  Region& map = *maps_.emplace_back(new Region{nullptr, buffer.expected.data() + offset, bytes, writable});
  const Touch arrival = {.owner = &map, .writes = true, .width = bytes, .rule = "map-not-ready"};
  schedule_.enqueue({{&buffer, true}, arrival, {&buffer.map, true}}, true, [&](const Slot& at) {
    map.real =
        static_cast<Byte*>(clEnqueueMapBuffer(at.queue, buffer.handle, at.blocking, writable ? kReadWrite : CL_MAP_READ,
                                              offset, bytes, EVENTS_OF(at), nullptr));
  });
  CHECK(map.real != nullptr);
  buffer.map = &map;
  regions_.push_back(&map);
}

void RandomProgram::unmap(Buffer& buffer) {
  // Some drivers refuse to unmap a map that has not arrived.
  schedule_.clear_the_way({&buffer.map, true});
  schedule_.enqueue({{&buffer, true}, {buffer.map, true}}, false, [&](const Slot& at) {
    CHECK_CL(clEnqueueUnmapMemObject(at.queue, buffer.handle, buffer.map->real, EVENTS_OF(at)));
  });
  std::erase(regions_, buffer.map);
  buffer.map = nullptr;
}

void RandomProgram::access_from_host() {
  const bool stores = dice_.one_in(2);
  Region* region = some_region(stores);
  if (!region) return;
  const size_t bytes = some_length(region->bytes);
  const size_t offset = dice_.below(region->bytes - bytes + 1);
  schedule_.clear_the_way({region, stores, offset, bytes});
  if (stores) return store(region->real + offset, region->expected + offset, bytes);
  load(region->real + offset, region->expected + offset, bytes);
}

// Takes only a byte that clsan promises to see: one with a whole page of the same command on each side.
bool RandomProgram::access_without_waiting() {
  const bool stores = dice_.one_in(2);
  Region* region = some_region(stores);
  if (!region) return false;
  const Touch byte = {region, stores, dice_.below(region->bytes), 1};
  std::vector<const char*> rules;
  for (const Command* command : schedule_.obstacles(byte)) {
    for (const Touch& touch : command->touches) {
      if (!touch.conflicts_with(byte)) continue;
      if (touch.rows > 1 || byte.offset < touch.offset + kPage || byte.offset + kPage >= touch.offset + touch.width) {
        return false;
      }
      rules.push_back(touch.rule);
    }
  }
  if (rules.empty()) return false;
  for (const char* rule : rules) std::printf("%s\n", rule);
  volatile Byte& target = region->real[byte.offset];
  if (stores) {
    target = ~region->expected[byte.offset];  // an access without its wait
  } else {
    hash_ += target;  // an access without its wait
  }
  return true;
}

void RandomProgram::load(const Byte* real, const Byte* expected, size_t bytes) {
  CHECK(std::memcmp(real, expected, bytes) == 0);
  for (size_t i = 0; i < bytes; i += 61) hash_ = hash_ * 1099511628211U + real[i];
}

void RandomProgram::store(Byte* real, Byte* expected, size_t bytes) {
  const size_t salt = dice_.below(256);
  for (size_t i = 0; i < bytes; ++i) expected[i] = static_cast<Byte>(salt + i + i / 251);
  std::memcpy(real, expected, bytes);
}

void RandomProgram::wind_down() {
  for (const auto& buffer : buffers_) {
    if (buffer->map) unmap(*buffer);
  }
  schedule_.finish_all();
}
