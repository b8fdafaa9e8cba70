// The first OpenCL device, with short forms of the calls that the test programs make. Each checks its status.
#pragma once

#include "support/opencl.h"

constexpr size_t kPage = 4096;
constexpr size_t kSide = 256;  // of an image, in pixels of four bytes
constexpr size_t kCount = kSide * kSide;
constexpr size_t kMiddle = kCount / 2;
constexpr size_t kBytes = kCount * sizeof(int);
constexpr size_t kHalf = kBytes / 2;
constexpr size_t kRow = kSide * sizeof(int);
constexpr cl_map_flags kReadWrite = CL_MAP_READ | CL_MAP_WRITE;

// Owns one reference to an event.
struct Event {
  cl_event handle = nullptr;

  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  operator cl_event() const { return handle; }
  void wait() const;
  cl_int status() const;
  void poll_until_complete() const;
};

// Where a command goes, which bytes of its object it covers, and its events.
struct How {
  cl_command_queue on = nullptr;  // the device's first queue
  size_t offset = 0;
  size_t bytes = kBytes;
  cl_event after = nullptr;
  Event* done = nullptr;
};

// A part of an image in pixels, or of a buffer with `x` and `width` in bytes.
struct Box {
  size_t x = 0, y = 0, z = 0;
  size_t width = kSide, height = kSide, depth = 1;
};

struct Pitches {
  size_t row = 0, slice = 0;
};

struct MappedImage {
  char* start = nullptr;
  Pitches pitch;

  int* row(size_t y, size_t z = 0) const { return reinterpret_cast<int*>(start + z * pitch.slice + y * pitch.row); }
};

enum class Kernel {
  increment,        // a[i] += 1
  twice,            // b[i] = 2 * a[i], with `a` const
  twice_not_const,  // the same, with `a` not const
  set_to_nine,      // a[i] = 9
  image_to_buffer,  // b[i] = the pixel i of the read_only image a
  paint_nine,       // the pixel i of the write_only image a = 9
  increment_via,    // ((int*)a[0])[i] += 1
};
const char* source_of(Kernel kernel);

// Functions named start_* do not block; their namesakes do.
class Device {
 public:
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

  Device();

  cl_command_queue new_queue() const;
  bool has_out_of_order_queues() const;
  cl_command_queue out_of_order_queue() const;

  cl_mem buffer(int value, size_t bytes = kBytes, cl_mem_flags flags = 0) const;
  cl_mem blank_buffer(size_t bytes = kBytes, cl_mem_flags flags = 0) const;
  cl_mem buffer_over(void* host, size_t bytes = kBytes) const;
  static cl_mem sub_buffer(cl_mem parent, size_t offset, size_t bytes);
  cl_mem image(int value) const;
  cl_mem image(cl_mem_flags flags, const cl_image_desc& shape, void* host = nullptr) const;
  cl_mem image_over(cl_mem buffer, size_t pixels) const;

  void read(cl_mem from, void* to, const How& how = {}) const;
  void start_read(cl_mem from, void* to, const How& how = {}) const;
  void write(cl_mem to, const void* from, const How& how = {}) const;
  void start_write(cl_mem to, const void* from, const How& how = {}) const;
  void start_fill(cl_mem to, int value, const How& how = {}) const;
  void start_copy(cl_mem from, cl_mem to, const How& how = {}) const;
  int* map(cl_mem buffer, cl_map_flags flags, const How& how = {}) const;
  int* start_map(cl_mem buffer, cl_map_flags flags, const How& how = {}) const;
  void start_unmap(cl_mem object, void* mapped, const How& how = {}) const;

  // The box has the same place in the buffer, whose rows are kRow bytes, and in host memory.
  void start_read_rect(cl_mem from, void* to, const Box& box, Pitches host, const How& how = {}) const;
  void start_write_rect(cl_mem to, const void* from, const Box& box, Pitches host, const How& how = {}) const;

  void start_read_image(cl_mem from, void* to, const Box& box = {}, Pitches host = {}, const How& how = {}) const;
  void start_write_image(cl_mem to, const void* from, const Box& box = {}, Pitches host = {},
                         const How& how = {}) const;
  void start_fill_image(cl_mem to, int value, const Box& box = {}, const How& how = {}) const;
  MappedImage map_image(cl_mem image, cl_map_flags flags, const Box& box = {}, cl_bool blocking = CL_TRUE) const;

  bool has_system_svm() const;
  int* svm(cl_svm_mem_flags flags = 0, size_t bytes = kBytes) const;
  void svm_map(void* svm, cl_map_flags flags, const How& how = {}, cl_bool blocking = CL_TRUE) const;
  void start_svm_unmap(void* svm, const How& how = {}) const;
  void start_svm_fill(void* to, int value, const How& how = {}) const;
  void start_svm_copy(const void* from, void* to, const How& how = {}) const;
  void start_svm_free(void* svm, const How& how = {}) const;

  cl_program build(Kernel which, const char* options = "") const;
  cl_kernel kernel(Kernel which) const;
  cl_kernel kernel(Kernel which, cl_mem a, cl_mem b = nullptr) const;
  cl_kernel svm_kernel(Kernel which, const void* a, const void* b = nullptr) const;
  void launch(cl_kernel kernel, const How& how = {}) const;  // one work-item for each int of `how.bytes`
  void start_native(void(CL_CALLBACK* body)(void*), void* argument, const How& how = {}) const;

  void marker(const How& how) const;
  void barrier(const How& how) const;
  void finish(cl_command_queue on = nullptr) const;

  // Gives the driver time to run its commands, without the program learning that they have ended.
  void dawdle(cl_command_queue on = nullptr) const;

  // These block on the first queue.
  bool holds(cl_mem buffer, int value, size_t offset = 0, size_t bytes = kBytes) const;
  bool image_holds(cl_mem image, int value, const Box& box = {}) const;
  bool svm_holds(const int* svm, int value) const;

 private:
  cl_command_queue queue_of(const How& how) const { return how.on ? how.on : queue; }
};

// A user event.
struct Gate : Event {
  explicit Gate(const Device& cl);
  void open() const;
  void fail() const;
};

bool all_equal(const int* ints, int value, size_t count = kCount);
void set_all(int* ints, int value, size_t count = kCount);
