#include "tests/layer/rig.h"

#include <algorithm>

namespace {

cl_uint count(const Events& events) { return static_cast<cl_uint>(events.size()); }
const cl_event* list(const Events& events) { return events.empty() ? nullptr : events.data(); }

}  // namespace

Rig::Rig(const cl_icd_dispatch& table, const fake::Settings& settings) : cl(table) {
  fake::configure(settings);
  EXPECT_CL(cl.clGetDeviceIDs(nullptr, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr));
  context = cl.clCreateContext(nullptr, 1, &device_, nullptr, nullptr, nullptr);
  queue = add_queue();
  other_queue = add_queue();
}

Rig::~Rig() {
  finish();
  for (cl_event event : events_) {
    if (event) cl.clReleaseEvent(event);
  }
  while (!buffers_.empty()) release(buffers_.back());
  for (cl_command_queue each : queues_) cl.clReleaseCommandQueue(each);
  cl.clReleaseContext(context);
  fake::run_until_idle();
}

cl_command_queue Rig::add_queue(cl_command_queue_properties properties) {
  return queues_.emplace_back(cl.clCreateCommandQueue(context, device_, properties, nullptr));
}

cl_mem Rig::buffer(Byte value, size_t size) {
  return buffer_with(CL_MEM_COPY_HOST_PTR, Bytes(size, value).data(), size);
}

cl_mem Rig::buffer_with(cl_mem_flags flags, Byte* pointer, size_t size) {
  return buffers_.emplace_back(cl.clCreateBuffer(context, flags, size, pointer, nullptr));
}

cl_mem Rig::sub_buffer(cl_mem parent, size_t offset, size_t size) {
  const cl_buffer_region region{offset, size};
  return buffers_.emplace_back(cl.clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
}

cl_event Rig::user_event() { return *slot() = cl.clCreateUserEvent(context, nullptr); }

cl_event Rig::start_read(cl_command_queue on, cl_mem buffer, Byte* to, size_t size, const Events& after) {
  EXPECT_CL(cl.clEnqueueReadBuffer(on, buffer, CL_FALSE, 0, size, to, count(after), list(after), slot()));
  return events_.back();
}

cl_event Rig::start_write(cl_command_queue on, cl_mem buffer, const Byte* from, size_t size, const Events& after) {
  EXPECT_CL(cl.clEnqueueWriteBuffer(on, buffer, CL_FALSE, 0, size, from, count(after), list(after), slot()));
  return events_.back();
}

cl_event Rig::start_fill(cl_command_queue on, cl_mem buffer, Byte value, size_t size, const Events& after) {
  EXPECT_CL(cl.clEnqueueFillBuffer(on, buffer, &value, 1, 0, size, count(after), list(after), slot()));
  return events_.back();
}

cl_event Rig::start_unmap(cl_mem buffer, Byte* pointer) {
  EXPECT_CL(cl.clEnqueueUnmapMemObject(queue, buffer, pointer, 0, nullptr, slot()));
  return events_.back();
}

void Rig::start_native(cl_command_queue on, std::function<void()> code) {
  using Code = std::function<void()>;
  Code* argument = new Code(std::move(code));
  const auto run = [](void* block) { (*std::unique_ptr<Code>(*static_cast<Code**>(block)))(); };
  EXPECT_CL(cl.clEnqueueNativeKernel(on, run, &argument, sizeof argument, 0, nullptr, nullptr, NO_EVENTS));
}

std::future<void> Rig::on_status(cl_event event, cl_int trigger, std::function<void(cl_int)> code) {
  using Job = std::packaged_task<void(cl_int)>;
  auto* const job = new Job(std::move(code));
  std::future<void> ran = job->get_future();
  const auto run = [](cl_event, cl_int status, void* data) {
    (*std::unique_ptr<Job>(static_cast<Job*>(data)))(status);
  };
  EXPECT_CL(cl.clSetEventCallback(event, trigger, run, job));
  flush();
  return ran;
}

std::future<void> Rig::on_destruction(cl_mem buffer, std::function<void()> code) {
  using Job = std::packaged_task<void()>;
  auto* const job = new Job(std::move(code));
  std::future<void> ran = job->get_future();
  const auto run = [](cl_mem, void* data) { (*std::unique_ptr<Job>(static_cast<Job*>(data)))(); };
  EXPECT_CL(cl.clSetMemObjectDestructorCallback(buffer, run, job));
  return ran;
}

Byte* Rig::map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size, cl_event* done) {
  cl_int status = CL_SUCCESS;
  void* pointer = cl.clEnqueueMapBuffer(queue, buffer, !done, flags, offset, size, 0, nullptr, done, &status);
  EXPECT_CL(status);
  if (done) *slot() = *done;
  return static_cast<Byte*>(pointer);
}

Bytes Rig::contents(cl_mem buffer, size_t size) {
  Bytes bytes(size);
  EXPECT_CL(cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes.data(), NO_EVENTS));
  return bytes;
}

void Rig::flush() {
  for (cl_command_queue each : queues_) EXPECT_CL(cl.clFlush(each));
}

void Rig::finish() {
  flush();
  for (cl_command_queue each : queues_) EXPECT_CL(cl.clFinish(each));
}

void Rig::release(cl_mem buffer) {
  std::erase(buffers_, buffer);
  EXPECT_CL(cl.clReleaseMemObject(buffer));
}

testing::AssertionResult all_are(const Byte* bytes, Byte value, size_t size) {
  const Byte* const odd = std::find_if(bytes, bytes + size, [&](Byte byte) { return byte != value; });
  if (odd == bytes + size) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "byte " << odd - bytes << " is " << +*odd << ", and not " << +value;
}

std::vector<fake::Settings> many_drivers() {
  using fake::Pace;
  constexpr cl_uint kNvidia = 0x10de;  // clsan guards more on this vendor's GPUs
  std::vector<fake::Settings> all;
  for (const bool cpu : {false, true}) {
    for (const Pace pace : {Pace::lazy, Pace::eager, Pace::random, Pace::random, Pace::lazy}) {
      fake::Settings& settings = all.emplace_back(fake::Settings{.seed = all.size(), .pace = pace, .cpu = cpu});
      if (pace == Pace::lazy) settings.delay = std::chrono::milliseconds(20);
      if (settings.seed % 5 > 2) settings.vendor_id = kNvidia;
    }
  }
  return all;
}

std::string describe(const fake::Settings& settings) {
  constexpr const char* kPaces[] = {"random", "eager", "lazy"};
  return std::string(settings.cpu ? "cpu_" : "gpu_") + kPaces[static_cast<int>(settings.pace)] + "_seed_" +
         std::to_string(settings.seed);
}
