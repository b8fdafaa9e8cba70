// `kernel_launcher SCRIPT` builds and launches kernels as a script from launches.py says, and prints their results.
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "support/kernels.h"

namespace {

constexpr size_t kItems = 32;

class Launcher {
 public:
  void kernel(std::istream& script) {
    std::string path, name;
    script >> path >> name;
    std::ifstream file(path);
    const std::string text{std::istreambuf_iterator<char>(file), {}};
    if (kernel_) CHECK_CL(clReleaseKernel(kernel_));
    cl_program program = Source{path.c_str(), 1, text.c_str()}.build(cl_);
    kernel_ = kernel_of(program, name.c_str());
    CHECK_CL(clReleaseProgram(program));
  }

  void local(std::istream& script) {
    size_t size = 0;
    script >> size;
    CHECK_CL(clSetKernelArg(kernel_, next_argument_++, size, nullptr));
  }

  void buffer(std::istream& script) {
    Buffer made;
    cl_mem_flags flags = 0;
    size_t origin = 0;
    script >> made.size >> flags >> origin >> made.shown;
    made.handle = cl_.blank_buffer(made.size + 2 * origin, flags);
    if (origin != 0) {
      made.parent = made.handle;
      made.handle = Device::sub_buffer(made.parent, origin, made.size);
    }
    CHECK_CL(clSetKernelArg(kernel_, next_argument_++, sizeof made.handle, &made.handle));
    buffers_.push_back(made);
  }

  // To the last buffer.
  void write(std::istream& script) {
    size_t begin = 0, end = 0;
    script >> begin >> end;
    std::vector<unsigned char> bytes;
    for (size_t at = begin; at < end; ++at) bytes.push_back((at + next_argument_ * 7919) * 2654435761U >> 13);
    cl_.write(buffers_.back().handle, bytes.data(), {.offset = begin, .bytes = bytes.size()});
  }

  void launch(std::istream& script) {
    std::string label;
    script >> label;
    setenv("CLSAN_LABEL", label.c_str(), 1);
    cl_.launch(kernel_, {.bytes = kItems * sizeof(int)});
    cl_.finish();
    for (const Buffer& buffer : buffers_) {
      if (buffer.shown) print(label, buffer);
      CHECK_CL(clReleaseMemObject(buffer.handle));
      if (buffer.parent) CHECK_CL(clReleaseMemObject(buffer.parent));
    }
    buffers_.clear();
    next_argument_ = 0;
  }

 private:
  struct Buffer {
    cl_mem handle = nullptr;
    cl_mem parent = nullptr;
    size_t size = 0;
    bool shown = false;
  };

  void print(const std::string& label, const Buffer& buffer) const {
    std::vector<unsigned char> bytes(buffer.size);
    cl_.read(buffer.handle, bytes.data(), {.bytes = bytes.size()});
    std::printf("%s ", label.c_str());
    for (const unsigned char byte : bytes) std::printf("%02x", byte);
    std::puts("");
  }

  Device cl_;
  cl_kernel kernel_ = nullptr;
  cl_uint next_argument_ = 0;
  std::vector<Buffer> buffers_;
};

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  std::ifstream script(argv[1]);
  Launcher launcher;
  for (std::string word; script >> word;) {
    if (word == "kernel")
      launcher.kernel(script);
    else if (word == "local")
      launcher.local(script);
    else if (word == "buffer")
      launcher.buffer(script);
    else if (word == "write")
      launcher.write(script);
    else if (word == "launch")
      launcher.launch(script);
    else
      check_failed(argv[1], 0, word.c_str());
  }
  CHECK(script.eof());
}
