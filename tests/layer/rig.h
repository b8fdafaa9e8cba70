// A context on the fake driver, and short ways to use it. Every call goes through the table `cl`.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "tests/fake_driver/fake_driver.h"

#define NO_EVENTS 0, nullptr, nullptr
#define ASSERT_CL(call) ASSERT_EQ(call, CL_SUCCESS)
#define EXPECT_CL(call) EXPECT_EQ(call, CL_SUCCESS)

using Byte = unsigned char;
using Bytes = std::vector<Byte>;
using Events = std::vector<cl_event>;

// Several pages, and not a whole number of them.
inline constexpr size_t kSize = 40000;
// Each of these is watched in another way.
inline constexpr size_t kSizes[] = {8, kSize, (1 << 20) + 1};

class Rig {
 public:
  Rig(const cl_icd_dispatch& table, const fake::Settings& settings);
  Rig(const Rig&) = delete;
  ~Rig();

  // The rig releases what these return.
  cl_command_queue add_queue(cl_command_queue_properties properties = 0);
  cl_mem buffer(Byte value, size_t size = kSize);
  cl_mem buffer_with(cl_mem_flags flags, Byte* pointer, size_t size = kSize);
  cl_mem sub_buffer(cl_mem parent, size_t offset, size_t size);
  cl_event user_event();
  cl_event start_read(cl_command_queue on, cl_mem buffer, Byte* to, size_t size = kSize, const Events& after = {});
  cl_event start_write(cl_command_queue on, cl_mem buffer, const Byte* from, size_t size = kSize,
                       const Events& after = {});
  cl_event start_fill(cl_command_queue on, cl_mem buffer, Byte value, size_t size = kSize, const Events& after = {});
  cl_event start_unmap(cl_mem buffer, Byte* pointer);
  void start_native(cl_command_queue on, std::function<void()> code);

  // The first also flushes the queues. The result is ready once the callback has run.
  std::future<void> on_status(cl_event event, cl_int trigger, std::function<void(cl_int)> code);
  std::future<void> on_destruction(cl_mem buffer, std::function<void()> code);

  // Blocks, unless it is asked for an event.
  Byte* map(cl_mem buffer, cl_map_flags flags, size_t offset = 0, size_t size = kSize, cl_event* done = nullptr);
  Bytes contents(cl_mem buffer, size_t size = kSize);
  cl_int wait(cl_event event) const { return cl.clWaitForEvents(1, &event); }
  void finish();
  void release(cl_mem buffer);

  // The program's own memory, which outlives the rig's objects.
  Byte* host(Byte value, size_t size = kSize) { return host_.emplace_back(size, value).data(); }

  const cl_icd_dispatch& cl;
  cl_context context;
  cl_command_queue queue;
  cl_command_queue other_queue;

 private:
  void flush();
  cl_event* slot() { return &events_.emplace_back(); }

  cl_device_id device_;
  std::vector<cl_command_queue> queues_;
  std::vector<cl_mem> buffers_;
  Events events_;
  std::vector<Bytes> host_;
};

testing::AssertionResult all_are(const Byte* bytes, Byte value, size_t size = kSize);
inline testing::AssertionResult all_are(const Bytes& bytes, Byte value) {
  return all_are(bytes.data(), value, bytes.size());
}

// Both kinds of device at each pace, with several seeds.
std::vector<fake::Settings> many_drivers();
std::string describe(const fake::Settings& settings);
